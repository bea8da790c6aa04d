use proptest::prelude::*;

use super::{Acceptance, PlanRow, Role, Status, WrittenPlan, section};
use crate::testing::seeded;

const ENGLISH: &str = include_str!("../../../tests/fixtures/plans/loop-plan.en.md");
const CHINESE: &str = include_str!("../../../tests/fixtures/plans/loop-plan.zh.md");
const HEADER: &str = "| ID | Task | Acceptance | Status |\n|---|---|---|---|\n";

fn read(text: &str) -> WrittenPlan {
    super::read("plan.md".as_ref(), text).unwrap()
}

fn with_statuses(text: &str, status_of: impl Fn(&str) -> Option<Status>) -> String {
    super::with_statuses("plan.md".as_ref(), text, status_of)
}

/// Each task as `id role status command <- dependencies`.
fn digest(text: &str) -> Vec<String> {
    let tables = read(text);
    let line = |row: PlanRow| {
        assert_eq!(row.fault, None);
        let command = Acceptance::read(&row.acceptance).command.unwrap_or("(review)".into());
        let status = row.status.unwrap_or_default();
        format!("{} {} {status} {command} <- {}", row.id, row.role, row.depends_on.join("+"))
    };
    tables.rows.into_iter().map(line).collect()
}

#[test]
fn the_english_sample_has_two_tasks_with_any_line_ends_and_spaces() {
    for (newline, space) in [("\n", " "), ("\r\n", " "), ("\r", " "), ("\n", "\u{a0}")] {
        assert_eq!(
            digest(&ENGLISH.replace('\n', newline).replace(' ', space)),
            ["A-1 coder pending npm test -- health <- ", "A-2 coder pending (review) <- A-1"]
        );
    }
}

#[test]
fn the_chinese_sample_keeps_its_pipes() {
    let expected = [
        "P1-01 coder pending pytest tests/test_export.py <- ",
        "P1-02 reviewer pending (review) <- ",
        "P1-03 coder done python export.py | wc -l | grep -qx 3 <- ",
    ];
    assert_eq!(digest(CHINESE), expected);
}

#[test]
fn untidy_tables_lose_no_task() {
    let text = "Tasks for May\n\
        编号 | **Task (任务)** | Acceptance criteria | DEPENDS_ON | 状态\n\
        --|--|--|--|--\n\
        1 | a | `ls | wc` | — | ✅ Done\n\
        \n\
        | **Phase 2** | | | | |\n\
        | | | | | |\n\
        | 2 | b | `true` | 1、api:X and 3 | 进行中 | |\n\
        |---|---|---|---|---|\n\
        \n<!--\n| 9 | dropped | `false` | | |\n-->\n\n\
        ｜3｜c｜`true`｜\n";
    let expected = [
        "1 coder done ls | wc <- ",
        "2 coder running true <- 1+api:X+3",
        "3 coder pending true <- ",
    ];
    assert_eq!(digest(text), expected);
}

#[test]
fn a_test_report_is_not_a_plan() {
    assert!(
        digest("| # | Description | Check | Status |\n|-|-|-|-|\n| 1 | a | `b` | PASS |")
            .is_empty()
    );
}

#[test]
fn a_row_that_cannot_be_read_is_named() {
    for (row, message) in [
        ("| A | t | a | maybe |", "`maybe` is not a status"),
        ("| A | t | a | ~~done~~ |", "`~~done~~` is not a status"),
        ("| A ｜ t ｜ a ｜ done |", "mixes `|` and"),
        ("| | t | a | done |", "needs an id"),
        ("| A | | a | done |", "`A` has no text"),
        ("| A | t | ls | wc | done |", "5 cells and its header 4"),
    ] {
        let rows = read(&format!("{HEADER}{row}\n| B | t | a | |")).rows;
        assert_eq!((rows[0].line, &rows[1].fault), (3, &None));
        assert!(rows[0].fault.as_ref().unwrap().contains(message), "{rows:?}");
    }
}

#[test]
fn what_is_not_read_draws_a_warning() {
    let plan = format!("{HEADER}| A1 | t | `a` | |\n");
    let table = |header: &str| format!("\n{header}\n|-|-|-|\n| B1 | t | `a` |\n");
    let tasks = table("| ID | Task | Acceptance |");
    for (rest, line, message) in [
        (table("| ID | Task |"), 5, "no `Acceptance` column"),
        (table("| ID | Description | Done when |"), 5, "no `Task` or `Acceptance`"),
        (table("| ID | Aufgabe | Abnahme |"), 5, "no `Task` or `Acceptance`"),
        (table("| ID ｜ Task | Acceptance |"), 5, "mixes"),
        (tasks.replace("\n|", "\n    |"), 5, "indented"),
        (format!("\n```sh\nmake\n{tasks}"), 5, "end it with ```"),
        (format!("\n```sh\nmake\n{tasks}\n```sh\nls\n```\n"), 5, "end it with ```"),
        (format!("<!-- note\n{tasks}"), 4, "end it with -->"),
        (format!("<!-- note\n{tasks}<!-- more -->\n"), 4, "end it with -->"),
        ("| Risk | Owner | Note |\n|-|-|-|\n| Outage | Bob | soon |".into(), 4, "another table"),
        ("\nID | Task | Acceptance\n-|-|-\n\nLater:\nB1 | t | `a`".into(), 9, "start it with `|`"),
    ] {
        let text = format!("{plan}{rest}");
        assert_eq!(digest(&text), ["A1 coder pending a <- "], "{rest}");
        let warnings = read(&text).warnings;
        assert!(
            matches!(&warnings[..], [only] if only.line == line && only.message.contains(message)),
            "{rest}: {warnings:?}"
        );
    }
    for quiet in [ENGLISH, CHINESE, &format!("```md\n{tasks}```\n<!--{tasks}-->")] {
        assert_eq!(read(quiet).warnings, []);
    }
}

#[test]
fn a_table_without_outer_pipes_goes_on_after_a_gap() {
    let text = "ID | Task | Acceptance\n-|-|-\n1 | t | `a`\n\n2 | t | `a`\n<!-- b -->\n3 | t | `a`";
    assert_eq!(digest(text).len(), 3);
}

#[test]
fn a_status_or_dependency_column_is_read_or_named() {
    let plan = |status, done, needs| {
        format!(
            "| ID | Task | Acceptance | {status} | {needs} | Priority |\n|-|-|-|-|-|-|\n\
             | 1 | t | `a` | {done} | | 1 |\n| 2 | t | `a` | | 1 | 1 |\n"
        )
    };
    for text in [
        plan("Current status", "done", "Prerequisites"),
        plan("Statut", "Terminé", "Dépend de"),
        plan("Progress", "100%", "Depends upon"),
        plan("进度", "完成", "依赖关系"),
        plan("Done?", "yes", "Needs"),
    ] {
        assert_eq!(digest(&text), ["1 coder done a <- ", "2 coder pending a <- 1"], "{text}");
    }
    let warnings = read(&plan("Stand", "done", "Vorgänger")).warnings;
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert!(warnings[0].message.contains("`Stand` holds statuses"));
    assert!(warnings[1].message.contains("`Vorgänger` holds task ids"));
}

#[test]
fn a_doubtful_done_is_not_done() {
    for cell in [
        "Done (partly)",
        "done?",
        "完成（部分）",
        "✅ mostly",
        "done when merged",
        "✅ API, ❌ UI",
        "Done 50%",
        "✅ not deployed",
    ] {
        let tables = read(&format!("{HEADER}| A | t | a | {cell} |"));
        assert_eq!((tables.rows[0].status, tables.warnings[0].line), (Some(Status::Pending), 3));
    }
}

#[test]
fn a_status_may_run_on_into_its_remark() {
    for (cell, status, written) in [
        ("✅ merged in #12", Status::Done, "running in #12"),
        ("✅ see `src/new/a.py`", Status::Done, "running see `src/new/a.py`"),
        ("✅2026-01-03", Status::Done, "running 2026-01-03"),
        ("✔\u{fe0f} by Ann", Status::Done, "running by Ann"),
        ("**Done** - see the log", Status::Done, "**running** - see the log"),
        ("Finished; details in the changelog", Status::Done, "running; details in the changelog"),
        ("Blocked — legal", Status::Blocked, "running — legal"),
        ("On hold until May", Status::Blocked, "running until May"),
        ("Not started. Ask Bob", Status::Pending, "running. Ask Bob"),
        ("⏳ see a/done/b", Status::Pending, "running see a/done/b"),
    ] {
        let plan = |cell| format!("{HEADER}| A | t | a | {cell} |");
        assert_eq!(read(&plan(cell)).rows[0].status, Some(status), "{cell}");
        assert_eq!(with_statuses(&plan(cell), |_| Some(Status::Running)), plan(written));
    }
}

#[test]
fn ordinary_remarks_columns_and_tables_change_nothing() {
    for cell in ["done (part of PR 12)", "done, see https://x.invalid/a?b=1", "已完成（基本功能）"]
    {
        assert_eq!(digest(&format!("{HEADER}| A | t | `a` | {cell} |")), ["A coder done a <- "]);
    }
    let tables = read(
        "| ID | Task | Acceptance | Progress | Priority | Breaking |\n|-|-|-|-|-|-|\n\
         | 1 | t | `a` | 50% | 2 | yes |\n| 2 | t | `a` | | 1 | no |\n\n\
         | Service | Owner | Status |\n|-|-|-|\n| api | Ops | up |\n",
    );
    assert_eq!((tables.rows.len(), tables.warnings), (2, vec![]));
    assert!(tables.rows.iter().all(|row| row.fault.is_none()));
}

#[test]
fn writing_a_status_never_hides_a_task() {
    for text in [
        "| ID | Task | Acceptance | Role | Status | Note |\n| A | t | `a | b` | coder |\n",
        "ID | Task | Acceptance | Role | Status | a | b | c | d\nA | t | 1`a[|`# x",
    ] {
        assert_eq!(read(&with_statuses(text, |_| Some(Status::Done))).rows.len(), 1, "{text}");
    }
}

#[test]
fn a_struck_out_row_is_no_task_unless_it_is_done() {
    let rows = "| ~~A~~ | ~~t~~ | `a` | |\n| B | ~~t~~ | `a` | ~~todo~~ |\n\
                | ~~C~~ | ~~t~~ | `a` | done |\n| D | ~~t~~ u | `a` | |";
    assert_eq!(digest(&format!("{HEADER}{rows}")), ["C coder done a <- ", "D coder pending a <- "]);
}

#[test]
fn only_the_status_word_changes() {
    for (before, after) in [
        ("| A | t | a |  Pending  |", "| A | t | a |  done  |"),
        ("| A | t | a | **待办** |", "| A | t | a | **done** |"),
        ("| A | t | a | ✅ Done |", "| A | t | a | ✅ Done |"),
        ("| A | t | a ||", "| A | t | a | done |"),
        ("| A | t | a | pending (ask Bob, see #12) |", "| A | t | a | done (ask Bob, see #12) |"),
        ("| A | t | a | todo: after 3 May |", "| A | t | a | done: after 3 May |"),
        ("| A | t | a | [pending](http://x/1) |", "| A | t | a | [done](http://x/1) |"),
        ("| A | t | a | <!-- todo --> todo 👀 |", "| A | t | a | <!-- todo --> done 👀 |"),
        ("| A | t | a | <!-- mine --> |", "| A | t | a | done <!-- mine --> |"),
        ("| A | t | a | ~~done~~ in_progress |", "| A | t | a | ~~done~~ done |"),
        ("| A | t | a | ⏳ pending |", "| A | t | a | done |"),
        ("| A | t | a | ⏳ `pending` |", "| A | t | a | ⏳ `done` |"),
        ("| A | t | a | [ ] |", "| A | t | a | done |"),
        ("| A | t | a | n/a |", "| A | t | a | done |"),
        ("｜ A ｜ t ｜ a ｜", "｜ A ｜ t ｜ a ｜ done ｜"),
        ("| A | t |", "| A | t | | done |"),
    ] {
        let file = |row| format!("{HEADER}{row}\n| B | t | a | pending |").replace('\n', "\r\n");
        let done = |id: &str| (id == "A").then_some(Status::Done);
        assert_eq!(with_statuses(&file(before), done), file(after));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_can_be_read_and_edited(body in "[-|｜`\\\\*:> a任\r\n]{0,60}") {
        let text = format!("{HEADER}{body}");
        let ids = |text: &str| read(text).rows.into_iter().map(|row| row.id).collect::<Vec<_>>();
        prop_assert_eq!(&with_statuses(&text, |_| None), &text);
        prop_assert_eq!(ids(&with_statuses(&text, |_| Some(Status::Done))), ids(&text));
    }

    #[test]
    fn a_written_status_reads_back(cell in "((todo|待办|⏳|~~done~~|<!-- a -->|&nbsp;|[-*`(:\\[\\]é]) ){0,6}") {
        let text = format!("{HEADER}| A | t | a | {cell} |");
        let statuses = |text: &str| read(text).rows.iter().filter_map(|row| row.status).collect::<Vec<_>>();
        let written = with_statuses(&text, |_| Some(Status::Blocked));
        prop_assert_eq!(statuses(&written), vec![Status::Blocked; statuses(&text).len()]);
    }

    #[test]
    fn an_appended_task_reads_back(task in "a[|`#<> a任\n]{0,20}", acceptance in "[|` a]{0,20}") {
        let row = PlanRow::new("N-1", &task, &acceptance, "QA").unwrap();
        let text = format!("{ENGLISH}{}", section("Next", std::slice::from_ref(&row), "\n"));
        let back = read(&text).rows.pop().unwrap();
        prop_assert_eq!((back.task, back.acceptance), (row.task, row.acceptance));
        prop_assert_eq!(back.role, Role::Verifier);
    }
}
