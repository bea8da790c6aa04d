//! The words of a plan, in English, Chinese and French, as people write them.

use std::ops::Range;

use crate::model::values::words;
use crate::syntax::markdown;
use crate::syntax::text::listed;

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
    (
        Column::Status,
        "status 状态 狀態 任务状态 state taskstatus currentstatus 当前状态 完成状态 statut état \
         progress 进度 進度 done",
    ),
    (
        Column::Dependencies,
        "dependson dependencies dependency depends deps 依赖 依赖项 依赖任务 依賴 前置 前置任务 \
         blockedby requires needs after dependsupon prerequisites prerequisite dépendde dépendances \
         prérequis 依赖关系 依賴關係",
    ),
];

const STATUSES: &Spellings<Status> = &[
    (
        Status::Pending,
        "pending todo open new ready planned notstarted notdone incomplete backlog 待办 待做 待处理 待开始 待执行 \
         未开始 未完成 待辦 未開始 àfaire enattente ⬜ ☐ ⏳",
    ),
    (
        Status::Running,
        "running inprogress doing wip started 进行中 执行中 运行中 進行中 encours 🚧 🔄",
    ),
    (
        Status::Done,
        "done complete completed finished closed merged shipped implemented x 完成 已完成 fait terminé terminée ✅ ✓ ✔ ☑",
    ),
    (Status::Blocked, "blocked onhold 阻塞 已阻塞 受阻 暂停 bloqué bloquée ⛔ 🚫"),
];

/// What a column headed `Done?` or `Progress` holds. These count only as the whole cell.
const ANSWERS: &Spellings<Status> =
    &[(Status::Pending, "no n non 否 0"), (Status::Done, "yes y oui 是 100")];

/// Words that take a `done` back.
const HEDGES: &str = "partly partial partially mostly almost nearly half maybe probably except partiellement presque sauf";

/// The same, where they go on with its sentence: `done when it is merged`, `✅ API only`.
const RESERVES: &str = "not no but when once if until soon yet only ish pending todo wip remaining left \
                        missing untested needs awaiting waiting blocked failing fails reverted \
                        pas mais si reste";

/// What parts a word from a remark, as in `Status (状态)` or `done, 3 May`.
const JOINTS: [char; 7] = ['(', '（', '/', ',', '，', ':', '：'];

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

/// Whether a header may as well stand over percentages or dates as over statuses.
pub fn is_loose_name_for_status(header: &str) -> bool {
    exactly(&[((), "progress 进度 進度 done")], &markdown::shown(header)).is_some()
}

/// Whether a cell holds a word that only a status would.
pub fn is_status_word(cell: &str) -> bool {
    look_up(STATUSES, cell).is_some()
}

pub fn is_plan_word(header: &str) -> bool {
    let header = header.to_lowercase();
    ["task", "acceptance", "任务", "任務", "验收", "驗收"].iter().any(|word| header.contains(word))
}

/// The status in a cell, and the bytes that say it.
pub fn status(cell: &str) -> Option<(Status, Range<usize>)> {
    let text = markdown::unmarked(cell);
    let whole = 0..text.len();
    if is_blank(cell) || text.trim() == "[ ]" {
        return Some((Status::Pending, trimmed(&text, whole, char::is_whitespace)));
    }
    let in_part = |part: Range<usize>| Some((exactly(STATUSES, &text[part.clone()])?.0, part));
    let mut start = 0;
    let mut parts = text.split_inclusive(JOINTS).map(|part| {
        start += part.len();
        start - part.len()..start - part.len() + part.trim_end_matches(JOINTS).len()
    });
    let (status, part) = (exactly(ANSWERS, &text).map(|found| (found.0, whole.clone())))
        .or_else(|| in_part(whole))
        .or_else(|| parts.next().and_then(in_part))
        .or_else(|| leads(&text).find_map(in_part))
        .or_else(|| parts.find_map(in_part))?;
    // A sign such as ⏳ goes with its word, unless markup stands between them.
    let is_sign = |c: char| "%\u{fe0f}".contains(c) || exactly(STATUSES, &c.to_string()).is_some();
    let signed = trimmed(&text, part, |c| !c.is_alphanumeric() && !is_sign(c));
    if cell[signed.clone()] == text[signed.clone()] {
        Some((status, signed))
    } else {
        Some((status, trimmed(&text, signed, |c| !c.is_alphanumeric())))
    }
}

/// The starts of a text that cut no word in two, longest first: a remark may follow a status with
/// nothing between them. An `x` there is a letter.
fn leads(text: &str) -> impl Iterator<Item = Range<usize>> {
    let ends: Vec<_> = text.char_indices().map(|(at, _)| at).take(40).collect();
    let is_lead = move |&end: &usize| {
        let (lead, rest) = text.split_at(end);
        let word = lead.trim_start_matches(|c: char| !c.is_alphanumeric());
        let ends_word =
            word.ends_with(char::is_alphanumeric) && !rest.starts_with(char::is_alphanumeric);
        word.is_empty() || (ends_word && !word.eq_ignore_ascii_case("x"))
    };
    ends.into_iter().rev().filter(is_lead).map(|end| 0..end)
}

fn trimmed(text: &str, part: Range<usize>, is_padding: impl Fn(char) -> bool) -> Range<usize> {
    let rest = text[part.clone()].trim_start_matches(&is_padding);
    let start = part.end - rest.len();
    start..start + rest.trim_end_matches(&is_padding).len()
}

/// Whether a status is a question, or has a remark such as "(partly)". Its word ends at `end`.
pub fn is_hedged(cell: &str, end: usize) -> bool {
    let text = markdown::unmarked(cell);
    let has = |text: &str, list| {
        text.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| listed(list, word))
    };
    let remark = Some(text[end..].trim_start()).filter(|rest| !rest.starts_with(JOINTS));
    let remark = remark.unwrap_or_default();
    text.trim_end_matches([' ', ')', '）']).ends_with(['?', '？'])
        || text.contains("部分")
        || has(&text, HEDGES)
        || has(remark, RESERVES)
        || remark.replace("100%", "").contains(['%', '❌', '⏳', '🚧', '⬜', '⚠', '未', '待'])
}

pub fn role(cell: &str) -> Option<Role> {
    look_up(ROLES, cell).map(|found| found.0).or(is_blank(cell).then_some(Role::Coder))
}

/// Whether a cell is empty, or holds one of the ways to say "nothing".
pub fn is_blank(cell: &str) -> bool {
    let word = markdown::shown(cell).to_lowercase();
    word.chars().all(|c| "-–—/".contains(c)) || ["none", "n/a", "无", "無"].contains(&&*word)
}

/// Tries the whole cell, then each of its parts.
fn look_up<T: Copy>(spellings: &Spellings<T>, cell: &str) -> Option<(T, usize)> {
    let shown = markdown::shown(cell);
    let in_part = || shown.split(JOINTS).find_map(|part| exactly(spellings, part));
    exactly(spellings, &shown).or_else(|| in_part().map(|(meaning, doubt)| (meaning, doubt + 100)))
}

fn exactly<T: Copy>(spellings: &Spellings<T>, text: &str) -> Option<(T, usize)> {
    let letters = text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let word = if letters.is_empty() { text.trim().trim_end_matches('\u{fe0f}') } else { &letters };
    spellings.iter().find_map(|(meaning, words)| {
        Some((*meaning, words.split(' ').position(|known| known == word)?))
    })
}
