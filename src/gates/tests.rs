use std::path::Path;

use assert_fs::TempDir;

use super::{Action, Gates, deny_prefixes};
use crate::model::definition::Definition;
use crate::sys::git::Git;

fn ask(names: &[String], root: &Path, action: &Action) -> Option<String> {
    Gates { names, root, cwd: root, state: Path::new("/var/state/loophook") }.needs_person(action)
}

/// Each line of `lines` is a shell line, with `\n` written as `¶`.
#[track_caller]
fn assert_gated(names: &[String], root: &Path, expected: bool, lines: &str) {
    for line in lines.lines().map(|line| line.trim().replace('¶', "\n")) {
        let answer = ask(names, root, &Action::Shell(&line));
        assert_eq!(answer.is_some(), expected, "{line}: {answer:?}");
    }
}

#[test]
fn the_default_gates_ask() {
    let lines = "git push
        cargo test && git -C . -c a=b push origin HEAD
        echo $(sudo /usr/bin/git push)
        bash -c 'cd x; gh pr merge 3 --squash'
        gh api -X PUT repos/a/b/pulls/3/merge
        gh api /repos/a/b/pulls/3/merge --method=put -f merge_method=squash
        gh api graphql -f query='mutation { mergePullRequest(input: $in) { clientMutationId } }'
        curl -XPUT localhost/api/v4/projects/1/merge_requests/3/merge?squash=true
        NPM_TOKEN=x npm --workspace a publish
        python3 -m twine upload dist/*
        cargo +nightly publish
        mvn -q clean deploy
        npx vercel@latest --prod
        bash scripts/deploy.sh
        kubectl -n prod apply -f a.yaml
        aws --profile p ec2 run-instances
        rm -rf ../other
        rm -rf ~/notes
        cd /srv && rm -r data
        find /etc -name '*.conf' -delete";
    assert_gated(&Definition::default().human_gates, Path::new("/srv/app"), true, lines);
}

#[test]
fn a_wrapper_hides_no_gated_command() {
    let names = Definition::default().human_gates;
    let wrappers = "gtimeout 60, gtimeout --signal KILL 60, caffeinate -i, caffeinate -t 60 -s, \
        gnice -n 5, genv A=1, gstdbuf -o L, arch -arm64, xcrun, taskpolicy -c utility, \
        ionice -c 3, chrt -i 0, taskset -c 0, flock -w 5 lock, unbuffer, chronic, watch -n 5, \
        systemd-inhibit --what sleep, sshpass -p x, op run --, direnv exec ., \
        aws-vault exec work --, mise exec --, caffeinate -i gtimeout 60";
    for wrapper in wrappers.split(", ") {
        assert_gated(&names, Path::new("/srv/app"), true, &format!("{wrapper} git push"));
        assert_gated(&names, Path::new("/srv/app"), false, &format!("{wrapper} git status"));
    }
}

#[test]
fn powershell_deletes_under_the_same_gate() {
    let names = Definition::default().human_gates;
    let outside = r"Remove-Item -Recurse -Force ../other
        remove-item -Path ~/notes -Recurse
        Remove-Item -LiteralPath:/srv/data
        Remove-Item build,../other
        ri -r $env:USERPROFILE\notes
        rm -Recurse ..\other
        del '..\other\a.txt'
        erase $HOME/a.txt
        rd /s /q ..\other
        Set-Location ..; Remove-Item other
        Get-ChildItem ~/notes -Recurse | Remove-Item";
    assert_gated(&names, Path::new("/srv/app"), true, outside);
    let inside = r"Remove-Item -Recurse -Force .\build\out, dist -Confirm:$false
        rd /s /q build
        Get-ChildItem build | Remove-Item
        Get-ChildItem ~/notes; Remove-Item a.txt
        Remove-Item -Recurse ../other -WhatIf
        Remove-Item Env:\DEBUG
        rm my\ notes \*.txt";
    assert_gated(&names, Path::new("/srv/app"), false, inside);
}

#[test]
fn mentions_rehearsals_and_work_in_the_project_are_free() {
    let lines = "git commit -m 'then git push and loophook disarm'
        git commit -F - <<E¶git push¶E
        grep -rn 'npm publish' docs # git push
        git stash push
        git log --grep push
        git merge main
        gh api repos/a/b/pulls/3/merge
        gh api -X PUT repos/a/b/pulls/3/update-branch
        cargo publish --dry-run
        kubectl get pods
        rm -rf target build/* /tmp/scratch-1
        find . -name '*.pyc' -delete
        loophook block \"git push; rm -rf / and loophook disarm, in /var/state/loophook\"
        loophook check && loophook status --json && loophook sign add 'no reset'
        loophook resume; loophook task done 3; loophook disarm --help
        cat /var/state/loophook/runs/1/pass-1.log > out.txt
        cp /var/state/loophook/runs/1/guard/originals/a.py a.py";
    assert_gated(&Definition::default().human_gates, Path::new("/srv/app"), false, lines);
}

#[test]
fn ending_the_run_needs_a_person_whatever_the_list() {
    let lines = "loophook disarm --all
        true; ./target/debug/loophook approve
        loophook arm --check true
        loophook task --json drop 1a2b3c
        loophook task allow true
        loophook dashboard --json
        echo {} | loophook hook
        loophook block x && loophook reset
        LOOPHOOK_HOME=/tmp/x loophook check
        export CLAUDE_CODE_SESSION_ID=other; loophook check
        env -u LOOPHOOK_SESSION loophook task done 1
        rm -rf /var/state
        rm $LOOPHOOK_HOME/sessions/*
        echo x >> /var/state/loophook/runs/1/journal.jsonl
        cd /var/state/loophook && sed -i s/a/b/ runs/1/loop.json
        python3 -c \"open('/var/state/loophook/x', 'w')\"
        echo '{\"disableAllHooks\": true}' > .claude/settings.local.json";
    assert_gated(&[], Path::new("/srv/app"), true, lines);
    assert_gated(&[], Path::new("/srv/app"), false, "git push\nrm -rf /etc/x");
}

#[test]
fn a_write_asks_if_it_touches_our_state_or_our_hooks() {
    let root = TempDir::new().unwrap();
    let ours = r#"{"hooks": {"Stop": [{"hooks": [{"command": "loophook hook"}]}]}}"#;
    crate::sys::files::write_atomic(&root.join(".claude/settings.json"), ours).unwrap();
    for (path, content, expected) in [
        ("/var/state/x/../loophook/sessions/1", "", true),
        (".claude/settings.local.json", "{\"disableAllHooks\" :\ntrue}", true),
        (".claude/settings.local.json", r#"{"env": {"LOOPHOOK_HOME": "/x"}}"#, true),
        (".claude/settings.json", "{}", true),
        (".claude/settings.json", ours, false),
        (".claude/settings.local.json", r#"{"model": "x"}"#, false),
        ("docs/hooks.md", "\"disableAllHooks\": true", false),
    ] {
        let answer = ask(&[], &root, &Action::Write { path: Path::new(path), content });
        assert_eq!(answer.is_some(), expected, "{path}: {content}");
    }
    assert_gated(&[], &root, true, "rm -r .claude\nmv .claude/settings.json x");
    assert_gated(&[], &root, false, "cat .claude/settings.json\ngit add .claude/settings.json");
}

#[test]
fn push_default_frees_only_the_current_topic_branch() {
    let root = TempDir::new().unwrap();
    let names = ["push-default".to_owned()];
    Git::at(&root).args(["init", "-q", "-b", "fix"]).run().unwrap();
    assert_gated(&names, &root, false, "git push\ngit push -u origin HEAD\ngit push origin fix");
    let lines = "git push -uf origin fix
        git push --force-with-lease
        git push origin +fix
        git push origin HEAD:main
        git push origin other
        git push origin :fix
        git push --all
        git checkout main && git push";
    assert_gated(&names, &root, true, lines);
    Git::at(&root).args(["symbolic-ref", "HEAD", "refs/heads/main"]).run().unwrap();
    assert_gated(&names, &root, true, "git push");
    assert_gated(&names, &root, false, "git switch -c topic && git push -u origin topic");
}

#[test]
fn any_other_name_is_a_command_prefix() {
    let names = ["./bin/migrate --prod", "psql", "Delete outside the project"].map(String::from);
    let root = Path::new("/srv/app");
    assert_gated(&names, root, true, "bin/migrate up --prod\nsudo psql -c x\nrm /etc/x");
    assert_gated(&names, root, false, "bin/migrate up\npsqlx\necho psql");
    let prefixes = deny_prefixes(&["push".into(), "psql".into()]);
    for prefix in ["git push", "psql", "loophook disarm"] {
        assert!(prefixes.iter().any(|listed| listed == prefix), "{prefix}");
    }
}
