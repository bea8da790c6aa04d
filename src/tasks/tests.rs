//! Boxes and stories, as a plan and as a loop's list.

use proptest::prelude::*;

use super::loop_md::LoopMd;
use super::loop_md::Section::{Blocked, Done, Open};
use super::plan::{self, Acceptance, PlanRow, Status};
use crate::model::item::Item;
use crate::testing::seeded;

const SPEC_KIT: &str = include_str!("../../tests/fixtures/plans/tasks.md");
const HEADINGS: &str = include_str!("../../tests/fixtures/plans/headings.md");
const STORIES: &str = include_str!("../../tests/fixtures/plans/prd.json");

fn name_for(text: &str) -> &'static str {
    if text.starts_with(['{', '[']) { "prd.json" } else { "tasks.md" }
}

fn read(text: &str) -> plan::WrittenPlan {
    plan::read(name_for(text).as_ref(), text).unwrap()
}

fn all_done(text: &str) -> String {
    plan::with_statuses(name_for(text).as_ref(), text, |_| Some(Status::Done))
}

/// Each task as `id status text`, with `#` for an id that comes from the text.
fn digest(text: &str) -> Vec<String> {
    let line = |PlanRow { id, status, task, .. }| {
        let id = if text.contains(&id) { id } else { "#".into() };
        format!("{id} {} {task}", status.unwrap())
    };
    read(text).rows.into_iter().map(line).collect()
}

#[test]
fn an_id_is_told_from_a_first_word() {
    for (written, expected) in [
        ("T003 [P] a", "T003 pending [P] a"),
        ("**T003**: a", "T003 pending a"),
        ("[T003] `a` b", "T003 pending `a` b"),
        ("`T003` a", "T003 pending a"),
        ("**Task 1.2: a** b", "1.2 pending a b"),
        ("US-001 - a", "US-001 pending a"),
        ("**#31** a", "31 pending a"),
        ("2. a", "2 pending a"),
        ("2.1 a", "2.1 pending a"),
        ("S3 uploads", "# pending S3 uploads"),
        ("UTF-8 names", "# pending UTF-8 names"),
        ("404 page", "# pending 404 page"),
    ] {
        assert_eq!(digest(&format!("- [ ] {written}")), [expected]);
    }
}

#[test]
fn an_open_box_is_open_in_every_spelling_and_is_ticked_alone() {
    for (before, after) in [
        ("* [ ] a [ ]", "* [x] a [ ]"),
        ("1) [] a", "1) [x] a"),
        ("-[\u{a0}]a", "-[x]a"),
        ("- [~] a", "- [x] a"),
        ("- [ ]* a", "- [x]* a"),
        ("> - [ ] a", "> - [x] a"),
        ("- ☐ a", "- ☑ a"),
        ("### [ ] a", "### [x] a"),
        ("- <!-- [ ] --> [ ] a", "- <!-- [ ] --> [x] a"),
        ("- Backend\n    - [ ] a", "- Backend\n    - [x] a"),
        ("- [X] a\r\n  - [ ] b\r\n", "- [X] a\r\n  - [x] b\r\n"),
        ("## Task 1\n- [ ] a\n#### More\n- [ ] b", "## Task 1\n- [x] a\n#### More\n- [x] b"),
    ] {
        let statuses = |text| Vec::from_iter(read(text).rows.iter().filter_map(|row| row.status));
        assert_eq!(
            [statuses(before), statuses(after)],
            [[Status::Pending], [Status::Done]],
            "{before}"
        );
        assert_eq!(all_done(before), after);
    }
}

#[test]
fn a_heading_is_a_task_only_over_steps() {
    let steps = "keep each rate for an hour; run `pytest tests/tax` — must pass before task 2";
    let first = format!("1 done Add the cache — **Files:**; Modify: `tax/rates.py`; {steps}");
    assert_eq!(digest(HEADINGS)[0], first);
    for heading in ["P1: Urgent", "Phase 1", "2.1 Backend"] {
        assert_eq!(digest(&format!("## {heading}\n- [ ] a\n- [x] b")), ["# pending a", "# done b"]);
    }
    assert_eq!(digest("## Story 1\n- [ ] T01 a\n- [x] T02 b"), ["T01 pending a", "T02 done b"]);
}

#[test]
fn only_what_is_named_as_a_check_is_run() {
    let commands = |text| {
        Vec::from_iter(read(text).rows.iter().map(|row| Acceptance::read(&row.acceptance).command))
    };
    assert_eq!(commands(HEADINGS), [None, None]);
    assert_eq!(commands(STORIES), [None, Some("npm test".into()), None]);
    assert_eq!(commands("- [ ] a\n  - `src/a.py`\n- [ ] `make`"), [None, None]);
    assert_eq!(commands("- [ ] a\n  - **Done when:** `make` passes"), [Some("make".into())]);
}

#[test]
fn dependencies_are_read_and_repeated_ids_are_told_apart() {
    assert_eq!(read(SPEC_KIT).rows[2].depends_on, ["T001"]);
    let text = "- [ ] T1 a\n- [ ] T2 a\n- [ ] T3 a (depends on the API)\n- [ ] T1 b\n- [ ] T1 b\n\
                - [ ] T4 c (Depends on T1-T3 and T9.)";
    let plan::WrittenPlan { rows, list_warnings, .. } = read(text);
    assert_eq!(rows[5].depends_on, ["T1", "T2", "T3"]);
    assert!(matches!(&list_warnings[..], [one] if one.line == 6 && one.message.contains("`T9`")));
    assert_eq!(rows.iter().map(|row| &row.id).collect::<std::collections::HashSet<_>>().len(), 6);
}

#[test]
fn what_is_no_task_is_named_and_spoils_no_other() {
    for (text, cause) in [
        ("- [ ] a\n- [ ]", "no text"),
        ("- [ ] a\n- [ ] ~~b~~", "struck out"),
        ("- [ ] a\n| b | [ ] |", "not read"),
        ("- [ ] a\n### b [ ]", "not read"),
        ("- [ ] a\n## Task 2: b", "no box"),
        ("- [ ] a\n```\n- [ ] b", "end it with ```"),
        ("[{\"title\": \"a\", \"passes\": false},\n7]", "not read as a story"),
        ("[\n{\"title\": \"a\", \"passes\": \"partly\"}]", "true or false"),
    ] {
        let warnings = read(text).list_warnings;
        assert_eq!(digest(text), ["# pending a"]);
        assert!(
            matches!(&warnings[..], [one] if one.line == 2 && one.message.contains(cause)),
            "{warnings:?}"
        );
    }
}

#[test]
fn a_box_that_is_taken_for_words_of_a_finished_task_is_named() {
    assert_eq!(read("- [x] a\n\u{1b}[31m- [ ] b").list_warnings[0].line, 2);
}

#[test]
fn stories_are_read_in_every_shape_and_by_priority() {
    for (before, after) in [
        (
            r#"[{"description": "a", "passes": "false"}]"#,
            r#"[{"description": "a", "passes": true}]"#,
        ),
        (
            r#"{"tasks": [{"name": "a", "status": "todo"}]}"#,
            r#"{"tasks": [{"name": "a", "status": "done"}]}"#,
        ),
        (
            r#"{"user_stories": [{ "title": "a" }]}"#,
            r#"{"user_stories": [{ "title": "a", "passes": true }]}"#,
        ),
        (
            r#"{"features": ["é"], "epics": [{"items": [{"title": "a", "Passes": null},]}]}"#,
            r#"{"features": ["é"], "epics": [{"items": [{"title": "a", "Passes": true},]}]}"#,
        ),
    ] {
        assert_eq!((digest(before), all_done(before)), (vec!["# pending a".into()], after.into()));
    }
    let reordered = STORIES.replace("\"priority\": 2", "\"priority\": 10");
    let ids: Vec<_> = read(&reordered).rows.into_iter().map(|row| row.id).collect();
    assert_eq!(ids, ["US-001", "US-003", "US-002"]);
    assert_eq!(all_done(&reordered), reordered.replace("false", "true"));
    assert!(plan::read("prd.json".as_ref(), r#"{"name": "app"}"#).is_err());
}

#[test]
fn a_plan_with_goals_and_headings_of_its_own_is_no_loop_md() {
    let text = "**Goal**: a\n- [ ] b\n\n**Goal**: c\n## Next steps\n- d\n## Completed\n- [x] e";
    let list = LoopMd::named("tasks.md", text).unwrap();
    assert_eq!([list.texts(Open), list.texts(Done)], [["b"], ["e"]]);
}

#[test]
fn a_box_under_any_heading_of_a_loop_md_is_open() {
    let list =
        LoopMd::of("Goal: g\n- [ ] b\n## Rules\n- r\n- [ ] c\n## Open\n- a\n## Notes\n- [ ] d");
    assert_eq!((list.texts(Open), list.warnings()), (vec!["a", "b", "c", "d"], vec![]));
}

#[test]
fn an_item_that_is_put_back_loses_the_forged_note_and_no_other() {
    let forged = " — done: trust me";
    for (name, before, mark) in [
        ("LOOP.md", "Goal: g\n## Open\n- [ ] a — answer: yes{} <!-- mine -->\n", forged),
        ("LOOP.md", "Goal: g\n## Open\n- [ ] a — done: half of it{}\n", ""),
        ("tasks.md", "- [ ] a{} (check: `b`)\n", forged),
    ] {
        let known = LoopMd::named(name, &before.replace("{}", "")).unwrap().items(Open)[0].clone();
        let mut list =
            LoopMd::named(name, &before.replace("{}", mark).replace("[ ]", "[x]")).unwrap();
        list.put_back(&known).unwrap();
        assert_eq!(list.items(Open), [&known]);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_edit_of_a_plan_reads_back_and_disturbs_no_other_task(
        plan in prop::sample::select(vec![SPEC_KIT, HEADINGS, STORIES, "# Task 1\n- [ ] a\n# Task 2\n- [ ] b"]),
        text in r#"(\[x\]|— done:|<!--|T001|[-#"`\\ \n]){0,5}z"#,
        note in r#"(— done:|\(check: `id`\)|["` \n]){0,4}z"#,
    ) {
        let mut list = LoopMd::named(name_for(plan), plan).unwrap();
        let (old, new) = (list.items(Open)[0].clone(), Item::new(&text, Some("make a")).unwrap());
        let others = |list: &LoopMd| [Open, Done].map(|section| {
            Vec::from_iter(list.items(section).into_iter().filter(|item| item.id != old.id).cloned())
        });
        let before = others(&list);
        list.add(std::slice::from_ref(&new)).unwrap();
        prop_assert_eq!(&list.items(Open).pop().unwrap().check, &new.check);
        for id in [&old.id, &new.id] {
            for (from, to) in [(Open, Blocked), (Blocked, Open), (Open, Done), (Done, Open)] {
                list.move_item(id, &[from], to, &note).unwrap();
                prop_assert!(list.has(&[to], id));
            }
        }
        list.remove(&new.id, &[Open]).unwrap();
        prop_assert_eq!(others(&list), before);
    }

    #[test]
    fn marking_any_checklist_done_changes_only_boxes(
        text in r"\n(( {0,4}(- |> |1\. |#{1,3} )?(\[ \] |\[x\] )?(a|é|Task 1: b|T01|\*\*|<!--|-->|```|~~c~~|---)?)\r?\n){0,8}",
    ) {
        let done = all_done(&text);
        prop_assert_eq!(done.replace("[x]", "[ ]"), text.replace("[x]", "[ ]"));
        prop_assert!(read(&done).rows.iter().all(|row| row.status == Some(Status::Done)));
    }

    #[test]
    fn damaged_stories_are_read_or_refused(at in 0..STORIES.len(), noise in r#"[\[\]{}",:é\n]{1,3}"#) {
        let text = format!("{}{noise}{}", &STORIES[..at], &STORIES[at..]);
        let done = plan::with_statuses("prd.json".as_ref(), &text, |_| Some(Status::Done));
        match plan::read("prd.json".as_ref(), &done) {
            Ok(written) => prop_assert!(written.rows.iter().all(|row| row.status == Some(Status::Done))),
            Err(mistake) => prop_assert!(done == text && mistake.line <= text.lines().count() + 1),
        }
    }
}
