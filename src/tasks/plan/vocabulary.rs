//! The words of a plan table, in English and Chinese, as people write them.

use super::grid;
use crate::model::values::words;

words! {
    #[derive(Default)]
    pub enum Status {
        #[default]
        Pending = "pending",
        Running = "running",
        Done = "done",
        Blocked = "blocked",
    }
}

words! {
    #[derive(Default)]
    pub enum Role {
        Architect = "architect",
        #[default]
        Coder = "coder",
        Verifier = "verifier",
        Reviewer = "reviewer",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Id,
    Task,
    Acceptance,
    Role,
    Status,
    Dependencies,
}

/// Each meaning with its spellings, in lower case and without spaces, the surest first.
type Spellings<T> = [(T, &'static str)];

const COLUMNS: &Spellings<Column> = &[
    (Column::Id, "id taskid 任务id 编号 任务编号 編號 序号 序號 key no number #"),
    (
        Column::Task,
        "task tasks 任务 任務 taskname taskdescription 任务名称 任务描述 任务内容 title \
         description 描述 内容 事项",
    ),
    (
        Column::Acceptance,
        "acceptance acceptancecriteria acceptancecriterion acceptancecommand acceptancetest 验收 \
         验收标准 验收条件 验收命令 验收方式 驗收 驗收標準 donewhen definitionofdone verification \
         verify check 验证 完成标准",
    ),
    (Column::Role, "role 角色 执行角色"),
    (Column::Status, "status 状态 狀態 任务状态 state"),
    (
        Column::Dependencies,
        "dependson dependencies dependency depends deps 依赖 依赖项 依赖任务 依賴 前置 前置任务 \
         blockedby requires needs after",
    ),
];

const STATUSES: &Spellings<Status> = &[
    (
        Status::Pending,
        "pending todo open new ready planned notstarted backlog 待办 待做 待处理 待开始 待执行 \
         未开始 未完成 待辦 未開始 ⬜ ☐ ⏳",
    ),
    (Status::Running, "running inprogress doing wip started 进行中 执行中 运行中 進行中 🚧 🔄"),
    (Status::Done, "done complete completed finished closed x 完成 已完成 ✅ ✓ ✔ ☑"),
    (Status::Blocked, "blocked onhold 阻塞 已阻塞 受阻 暂停 ⛔ 🚫"),
];

const ROLES: &Spellings<Role> = &[
    (Role::Architect, "architect designer planner 架构 架构师 架構師 设计"),
    (Role::Coder, "coder worker developer dev engineer implementer 开发 开发者 编码 程序员 開發"),
    (Role::Verifier, "verifier tester test qa 验证 验证者 测试 測試"),
    (Role::Reviewer, "reviewer review 评审 审查 审核 审查者 評審"),
];

/// The column that a header names, and how unsure the match is.
pub fn column(header: &str) -> Option<(Column, usize)> {
    look_up(COLUMNS, header)
}

pub fn is_plan_word(header: &str) -> bool {
    let header = header.to_lowercase();
    ["task", "acceptance", "任务", "任務", "验收", "驗收"].iter().any(|word| header.contains(word))
}

pub fn status(cell: &str) -> Option<Status> {
    let known = look_up(STATUSES, cell).map(|found| found.0);
    known.or((is_blank(cell) || cell == "[ ]").then_some(Status::Pending))
}

pub fn role(cell: &str) -> Option<Role> {
    look_up(ROLES, cell).map(|found| found.0).or(is_blank(cell).then_some(Role::Coder))
}

/// Whether a cell is empty, or holds one of the ways to say "nothing".
pub fn is_blank(cell: &str) -> bool {
    let word = grid::shown(cell).to_lowercase();
    word.chars().all(|c| "-–—/".contains(c)) || ["none", "n/a", "无", "無"].contains(&&*word)
}

/// Tries the whole cell, then each part of one such as `Status (状态)` or `done, 3 May`.
fn look_up<T: Copy>(spellings: &Spellings<T>, cell: &str) -> Option<(T, usize)> {
    let shown = grid::shown(cell).to_lowercase();
    let exactly = |part: &str| {
        let letters: String = part.chars().filter(|c| c.is_alphanumeric()).collect();
        let word =
            if letters.is_empty() { part.trim().trim_end_matches('\u{fe0f}') } else { &letters };
        spellings.iter().find_map(|(meaning, words)| {
            Some((*meaning, words.split(' ').position(|known| known == word)?))
        })
    };
    let in_part = || shown.split(['(', '（', '/', ',', '，', ':', '：']).find_map(exactly);
    exactly(&shown).or_else(|| in_part().map(|(meaning, doubt)| (meaning, doubt + 100)))
}
