use proptest::prelude::*;

use super::{Acceptance, Role, Row, Status, read, section, with_statuses};
use crate::model::seeded;

const ENGLISH: &str = include_str!("../../../tests/fixtures/plans/loop-plan.en.md");
const CHINESE: &str = include_str!("../../../tests/fixtures/plans/loop-plan.zh.md");
const HEADER: &str = "| ID | Task | Acceptance | Status |\n|---|---|---|---|\n";

/// Each task as `id role status command <- dependencies`.
fn digest(text: &str) -> Vec<String> {
    let tables = read(text);
    assert_eq!(tables.mistakes, []);
    let line = |row: Row| {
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
        ("| | t | a | done |", "needs an id"),
        ("| A | | a | done |", "`A` has no text"),
        ("| A | t | ls | wc | done |", "5 cells and its header 4"),
    ] {
        let mistakes = read(&format!("{HEADER}{row}\n")).mistakes;
        assert_eq!(mistakes[0].line, 3);
        assert!(mistakes[0].message.contains(message), "{row}: {mistakes:?}");
    }
    let near_misses = read("\n| ID | Task |\n|-|-|\n| A | t |\n").near_misses;
    assert!(near_misses[0].line == 2 && near_misses[0].message.contains("`Acceptance`"));
}

#[test]
fn only_the_status_word_changes() {
    for (before, after) in [
        ("| A | t | a |  Pending  |", "| A | t | a |  done  |"),
        ("| A | t | a | **待办** |", "| A | t | a | **done** |"),
        ("| A | t | a | ✅ Done |", "| A | t | a | ✅ Done |"),
        ("| A | t | a ||", "| A | t | a | done |"),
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
    fn an_appended_task_reads_back(task in "a[|`#<> a任\n]{0,20}", acceptance in "[|` a]{0,20}") {
        let row = Row::new("N-1", &task, &acceptance, "QA").unwrap();
        let text = format!("{ENGLISH}{}", section("Next", std::slice::from_ref(&row), "\n"));
        let back = read(&text).rows.pop().unwrap();
        prop_assert_eq!((back.task, back.acceptance), (row.task, row.acceptance));
        prop_assert_eq!(back.role, Role::Verifier);
    }
}
