use super::*;
use crate::model::mix::Blob;
use crate::sys::names;
use crate::tree::testing::{COMMIT, Project, output};

impl Project {
    fn copy(&self, inside: &str) -> Workspace {
        Workspace::copy(&self.path(inside), None, &|| false).unwrap().unwrap()
    }

    /// A copy as a stop gets it, which is kept for the next.
    fn kept_copy(&self) -> Workspace {
        let note = files::tidy(&self.path("../note"));
        let mut copy = Workspace::copy(&self.path(""), Some(&note), &|| false).unwrap().unwrap();
        copy.keep();
        copy
    }

    fn remove_kept_copy(&self) {
        remove_kept(&self.path("../note")).unwrap();
    }

    fn run(&self, workspace: &Workspace, script: &str) -> String {
        let mut bash = self.bash(&workspace.command(script), workspace.root());
        bash.envs(workspace.env(&[]));
        output(bash)
    }
}

fn mix(files: &[(&str, Option<&str>)]) -> Mix {
    files.iter().map(|(name, content)| ((*name).into(), content.map(Blob::file))).collect()
}

const SHOW: &str = "find . -name .git -prune -o -type f -exec grep -Ha '' {} + | LC_ALL=C sort";

#[test]
fn each_mix_replaces_the_last_and_what_the_check_did() {
    for history in [COMMIT, "true"] {
        let project = Project::new(&format!(
            "mkdir d; echo a > a; echo b > d/b; echo c > c; echo out > .gitignore; {history}"
        ));
        let mut workspace = project.copy("");
        let first = [("a", None), ("a/x", Some("x")), ("d/b", None), ("out/laid", Some("laid"))];
        workspace.lay(&mix(&first)).unwrap();
        let shown = project.run(&workspace, &format!("test ! -e d; {SHOW}"));
        assert_eq!(shown, "./.gitignore:out\n./a/x:x\n./c:c\n./out/laid:laid\n");

        workspace.lay(&Mix::new()).unwrap();
        assert_eq!(project.run(&workspace, SHOW), project.sh(SHOW));

        project
            .run(&workspace, "mkdir out; echo built > out/cache; echo C > c; rm a; echo x > stray");
        project.sh("echo new > new; rm d/b");
        workspace.lay(&mix(&[("d", Some("file"))])).unwrap();
        let expected = "./.gitignore:out\n./a:a\n./c:c\n./d:file\n./new:new\n./out/cache:built\n";
        assert_eq!(project.run(&workspace, SHOW), expected);
    }
}

#[test]
fn a_tracked_file_is_a_source_wherever_it_lies() {
    let project = Project::new(&format!(
        "mkdir -p node_modules/a; echo old | tee node_modules/a/i.js > kept; {COMMIT}; echo kept > .gitignore"
    ));
    let mut workspace = project.copy("");
    project.run(&workspace, "echo new | tee node_modules/a/i.js > kept");
    workspace.lay(&Mix::new()).unwrap();
    assert_eq!(project.run(&workspace, "cat kept node_modules/a/i.js"), "old\nold\n");
}

#[test]
fn no_link_leads_a_write_to_the_original() {
    let project = Project::new(
        r#"mkdir d ../sibling; echo 1 > d/f; ln d/f hard; ln -s "$PWD/d" absolute; ln -s d relative
        ln -s "../my project/d" around; ln -s "$PWD/d" ../back; ln -s ../back outer
        echo 2 > ../sibling/f; ln -s ../sibling beside; ln -s ../sibling/f leaf; mkfifo pipe"#,
    );
    let before = project.state();
    let mut workspace = project.copy("");
    let script =
        "for f in hard {absolute,relative,around,outer}/f; do echo 3 >> $f; done; cat d/f beside/f";
    assert_eq!(project.run(&workspace, script), "1\n3\n3\n3\n3\n2\n");

    project.run(&workspace, r#"rm -r d; ln -s "$HOME/sibling" d"#);
    workspace.lay(&mix(&[("absolute/f", Some("4")), ("leaf", Some("5"))])).unwrap();
    assert_eq!(project.run(&workspace, "cat d/f leaf"), "45");
    let refusal = workspace.lay(&mix(&[("beside/f", None)])).unwrap_err();
    assert_eq!(refusal.to_string(), "beside/f lies outside the project");
    assert_eq!(project.state(), before);
}

#[test]
fn a_neighbour_that_a_manifest_names_comes_along() {
    let project = Project::new(
        r#"mkdir -p app ../core/js ../other; echo core > ../core/js/index.js
        echo '{"dependencies": {"core": "file:../../core/js"}}' > app/package.json"#,
    );
    let before = project.state();
    let script = "cat ../core/js/index.js; rm ../core/js/index.js; ls ..";
    assert_eq!(project.run(&project.copy(""), script), "core\ncore\nmy_project\n");
    assert_eq!(project.state(), before);
}

#[test]
fn git_works_in_the_copy_of_any_kind_of_checkout() {
    let project = Project::new(&format!(
        "mkdir lib main; (cd lib; echo lib > f; {COMMIT}); cd main; mkdir app; echo app > app/f; {COMMIT}
        git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib
        git config core.worktree \"$PWD\"; git worktree add -q ../side -b side; git tag v1"
    ));
    let before = project.state();
    for (folder, prefix) in
        [("main", ""), ("main/app", "app/"), ("main/lib", ""), ("side/app", "app/")]
    {
        let workspace = project.copy(folder);
        let facts = "git status --porcelain; git log --format=%s%d; git rev-parse --show-prefix";
        let seen = project.run(&workspace, facts);
        assert_eq!(seen, output(project.bash(facts, &project.path(folder))));
        assert!(seen.ends_with(&format!("\n{prefix}\n")), "{seen}");
        let work = "echo x > f; git add f; git commit -qm x; git tag v2; git reset -q --hard HEAD~
            git submodule -q foreach 'git rm -q f; git commit -qm gone'; git gc -q";
        project.run(&workspace, work);
    }
    assert_eq!(project.state(), before);
}

/// The filter works as git-crypt does, with a key that lies in the git folder.
#[test]
fn a_copy_has_its_submodules_and_its_unlocked_files() {
    let project = Project::new(&format!(
        r#"mkdir lib main; (cd lib; echo lib > f; {COMMIT}); cd main; echo a > a; {COMMIT}
        git -c protocol.file.allow=always submodule -q add ../lib; echo n-za-m > .git/key
        cipher='tr a-z "$(cat "$(git rev-parse --git-common-dir)/key")"'
        for way in clean smudge; do git config filter.lock.$way "$cipher"; done
        git config filter.lock.required true; echo 'secret filter=lock' > .gitattributes
        echo open > secret; git add .; git commit -qm locked; git worktree add -q ../side
        git -C ../side -c protocol.file.allow=always submodule -q update --init"#
    ));
    let script = "rm secret; git checkout -q secret; git status --porcelain; git show HEAD:secret";
    for folder in ["main", "side"] {
        let workspace = project.copy(folder);
        let seen = project.run(&workspace, &format!("cat lib/f secret; {script}; cat secret"));
        assert_eq!(seen, "lib\nopen\nbcra\nopen\n", "{folder}");
    }
}

#[test]
fn what_a_check_does_to_the_repository_is_undone() {
    let project = Project::new(&format!("echo a > a; {COMMIT}"));
    let mut workspace = project.copy("");
    let facts = "git tag; git log --format=%s; git status --porcelain";
    for _ in 0..2 {
        project.run(&workspace, "git tag v1; echo b > a; git commit -qam release");
        workspace.lay(&Mix::new()).unwrap();
        assert_eq!(project.run(&workspace, facts), project.sh(facts));
    }
}

#[test]
fn make_never_answers_for_the_wrong_code() {
    for ignored in ["*.o\nprog", ""] {
        let project = Project::new(&format!(
            r#"printf 'prog: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\tcat $^ > $@\n%%.o: %%.c\n\tcp $< $@\n' > Makefile
            echo a > a.c; echo b > b.c; echo '{ignored}' > .gitignore; {COMMIT}; make -s"#
        ));
        let mut workspace = project.copy("");
        let mut build = |files: &[_], first: &str| {
            workspace.lay(&mix(files)).unwrap();
            project.run(&workspace, &format!("{first}\nmake -s; cat prog"))
        };
        assert_eq!(build(&[("a.c", Some("A\n"))], ""), "A\nb\n");
        assert_eq!(build(&[("a.c", Some("A\n"))], ""), "A\nb\n");
        assert_eq!(build(&[], ""), "a\nb\n");
        assert_eq!(build(&[("b.c", None)], ""), "a\n");
        assert_eq!(build(&[], "sleep 0.02; echo B > b.c"), "a\nB\n");
        assert_eq!(build(&[], ""), "a\nb\n");
    }
}

#[test]
fn compiled_python_never_answers_for_the_wrong_code() {
    let project = Project::new("echo 'print(0)' > m.py; python3 -c 'import m'");
    let mut workspace = project.copy("");
    for digit in ["1", "2"] {
        workspace.lay(&mix(&[("m.py", Some(&format!("print({digit})\n")))])).unwrap();
        assert_eq!(project.run(&workspace, "python3 -c 'import m'").trim(), digit);
    }
}

#[test]
fn only_whole_paths_in_a_command_are_repointed() {
    let moves = moves::Moves::new(vec![("/my app".into(), "/copy".into())]).unwrap();
    let moved = |line: &str| moves.text(line.as_bytes()).map(|text| names::text(&text));
    let line = r#"cd '/my app' && cc -I/my\ app/inc "/my app/a.c" X=/a:/my\ app file:///my%20app"#;
    let expected = r#"cd '/copy' && cc -I/copy/inc "/copy/a.c" X=/a:/copy file:///copy"#;
    assert_eq!(moved(line).unwrap(), expected);
    assert_eq!(moved("ls '/my apps' '/my app-2' './my app' '/srv/my app' \"${X}/my app\""), None);
}

#[test]
fn a_project_that_is_too_large_is_told_what_to_remove() {
    let project = Project::new("mkdir data; echo a > a");
    Workspace::fits(&project.path("")).unwrap();
    fs_err::File::create(project.path("data/sparse")).unwrap().set_len(11 << 30).unwrap();
    let reason = Workspace::fits(&project.path("")).unwrap_err().to_string();
    assert!(reason.contains("more than 10 GB. The largest part is data;"), "{reason}");
}

#[test]
fn a_copy_can_be_cancelled_and_leaves_nothing() {
    let project = Project::new("echo a > a");
    assert!(Workspace::copy(&project.path(""), None, &|| true).unwrap().is_none());
    let workspace = project.copy("");
    let root = workspace.root().to_owned();
    assert!(root.ends_with("my_project") && !root.to_string_lossy().contains(' '));
    project.run(&workspace, "mkdir -p cache/in; chmod -R a-w cache");
    drop(workspace);
    assert!(!root.ancestors().nth(2).unwrap().exists());
}

#[test]
fn a_kept_copy_loses_what_old_code_did_and_gets_what_was_installed() {
    let project = Project::new(&format!(
        r#"mkdir -p src node_modules/{{old,same,gone,spoilt}} ../beside; echo mine > ../beside/f
        for p in old same gone spoilt; do echo 1 > node_modules/$p/i.js; done
        echo a > src/a; echo b > b; echo rows > db; echo 'db
        *.o' | tr -d ' ' > .gitignore; echo o > src/a.o; {COMMIT}"#
    ));
    let mut first = project.kept_copy();
    let root = first.root().to_owned();
    first.lay(&mix(&[("b", Some("old")), ("extra", Some("x"))])).unwrap();
    let spoil = r#"echo 9 > node_modules/spoilt/i.js; echo x > node_modules/same/more.js; rm db
        git tag v1; mkdir ../../home ../left; rm -r src; ln -s "$HOME/beside" src"#;
    project.run(&first, spoil);
    drop(first);

    project.sh("echo 2 > node_modules/old/i.js; mv node_modules/{gone,new}; echo c > c; rm b");
    let second = project.kept_copy();
    assert_eq!(second.root(), root);
    let facts = format!("{SHOW}; git tag; git status --porcelain; ls node_modules");
    assert_eq!(project.run(&second, &facts), project.sh(&facts));
    project.run(&second, "test ! -e ../../home; test ! -e ../left");
    assert_eq!(project.sh("ls ../beside"), "f\n");
    drop(second);
    project.remove_kept_copy();
    assert!(!root.exists());
}

/// The compiler writes the folder into each object, so those of the original will not do.
#[test]
fn make_builds_in_a_kept_copy_exactly_what_has_changed() {
    let project = Project::new(&format!(
        r#"printf 'prog: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\t@cc $^ -o $@\n' > Makefile
        printf '%%.o: %%.c\n\t@echo $<; cc -MMD -DHERE="\\"$(CURDIR)\\"" -c $<\n-include *.d\n' >> Makefile
        printf '*.o\n*.d\nprog\nvendor\n' > .gitignore; mkdir vendor; echo '#define V 1' > vendor/v.h
        echo 'char *a = HERE; int one = 1;' > a.c
        printf '#include "vendor/v.h"\nchar *b = HERE; int two = V;\n' > b.c
        echo '#include <stdio.h>
        extern int one, two; char *m = HERE; int main() {{ printf("%d %d", one, two); }}' > main.c
        {COMMIT}; make"#
    ));
    let stop = |edit: &str, trial: &[_]| {
        project.sh(&format!("sleep 0.02; {edit}; make"));
        let mut copy = project.kept_copy();
        let present = project.run(&copy, "make -s | sort; ./prog; ! grep -q 'my project' prog");
        copy.lay(&mix(trial)).unwrap();
        project.run(&copy, "make");
        present
    };
    assert_eq!(stop("true", &[]), "a.c\nb.c\nmain.c\n1 1");
    assert_eq!(stop("true", &[]), "1 1");
    assert_eq!(stop("sed -i.old s/1/2/ a.c", &[("a.c", Some("int one = 9;"))]), "a.c\n2 1");
    assert_eq!(stop("true", &[]), "a.c\n2 1");
    let upgrade = "echo '#define V 3' > vendor/v.h; rm b.o; touch -t 200101010000 vendor/v.h";
    assert_eq!(stop(upgrade, &[]), "b.c\n2 3");
    assert_eq!(stop("echo 'char *c = HERE;' > c.c", &[]), "c.c\n2 3");
    project.remove_kept_copy();
}
