use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use std::path::{Path, PathBuf};

use proptest::prelude::*;

use super::*;
use crate::model::snapshots::{Diffstat, Origin, Watchlist};
use crate::sys::git::Repository;
use crate::sys::user_files::UserFiles;
use crate::sys::{files, names};
use crate::tree::testing::{COMMIT, Project};

impl Project {
    pub fn snapshots(&self) -> Snapshots {
        let (root, state) =
            (self.path("").components().as_path().to_owned(), self.path("../state"));
        Snapshots::create(&root, Repository::find(&root).as_ref(), state.clone(), &state).unwrap()
    }

    fn restore(&self, snapshots: &Snapshots, tree: &str) -> (Restoration, Option<PathBuf>) {
        let mut files = UserFiles::new(&snapshots.top, self.path("../saved/copy")).unwrap();
        let restoration = snapshots.restore(tree, &snapshots.top, Some(&mut files)).unwrap();
        (restoration, files.saved().map(Path::to_owned))
    }
}

fn names_in(snapshots: &Snapshots, tree: &str) -> Vec<String> {
    snapshots.store().unwrap().args(["ls-tree", "-r", "-z", "--name-only", tree]).fields().unwrap()
}

#[test]
fn a_tree_gives_its_bytes_and_its_difference() {
    let project = Project::new(r"printf 'one\ntwo\n' > 'a b'; touch empty same; ln -s 'a b' link");
    let snapshots = project.snapshots();
    let first = snapshots.take().unwrap();
    project.sh(r"printf 'one\n2\n3\n' > 'a b'; echo x > log; printf '\0' > new; touch same");
    let second = snapshots.take().unwrap();
    assert_eq!(snapshots.changed(&first, &second).unwrap(), ["a b", "log", "new"]);

    let old = Some("one\ntwo\n");
    let files = [("a b", old), ("new\nline", None), ("empty", Some("")), ("link", old)];
    let expected = BTreeMap::from(files.map(|(name, text)| (name.into(), text.map(Vec::from))));
    assert_eq!(snapshots.read(&first, &files.map(|(name, _)| name.into())).unwrap(), expected);
    let stat = snapshots.diffstat(&first, &second, |path| path != "log").unwrap();
    assert_eq!(stat, Diffstat { files: 2, added: 2, removed: 1 });
}

#[test]
fn a_snapshot_holds_the_files_that_git_would_add() {
    let project = Project::new(&format!(
        r"mkdir -p build docs/build src/gen/keep logs; touch build/tracked; {COMMIT}
        printf '\xef\xbb\xbf/build\r\n*.log\n!keep.log\n{{a,b}}\nlogs/*\n!logs/.keep\n[\n**/gen/**/*.c\nsrc/\\#x\n' > .gitignore
        printf '!*.log\n/only\n' > docs/.gitignore; echo secret >> .git/info/exclude
        touch build/new docs/build/{{page,only}} docs/{{a.log,only}} {{a,keep}}.log a '{{a,b}}' secret
        touch logs/{{.keep,x}} src/gen/keep/a.{{c,h}} 'src/#x'"
    ));
    let snapshots = project.snapshots();
    let tree = snapshots.take().unwrap();
    project.sh("git add -A");
    assert_eq!(names_in(&snapshots, &tree).join("\n"), project.sh("git ls-files").trim_end());
}

#[test]
fn other_repositories_count_and_other_worktrees_do_not() {
    let project = Project::new(&format!(
        "touch a; {COMMIT}; git worktree add -q side; git clone -q . early; mkdir node_modules; touch node_modules/x"
    ));
    let snapshots = project.snapshots();
    let first = snapshots.take().unwrap();
    project.sh("git clone -q . late; touch late/b; echo a > .gitignore; echo edit | tee a early/a > side/a");
    let second = snapshots.take().unwrap();
    assert_eq!(names_in(&snapshots, &second), [".gitignore", "a", "early/a", "late/b"]);
    assert_eq!(
        snapshots.changed(&first, &second).unwrap(),
        [".gitignore", "a", "early/a", "late/b"]
    );
}

fn watchlist() -> Watchlist {
    Watchlist {
        files: ["out/run.sh", "../above", ".git/info/exclude"].map(String::from).into(),
        file_names: "*.py".into(),
        folder_names: "tests".into(),
        folders: ["out/deep/suite".into()].into(),
        whole_folders: ["secrets".into()].into(),
    }
}

#[test]
fn what_is_watched_is_in_the_tree_but_is_no_file_of_the_project() {
    let project = Project::new(
        r"git init -q; printf 'local*\nout\nsecrets\n' > .gitignore; mkdir -p .git/info; touch .git/info/exclude
        mkdir -p out/deep/suite secrets tests/local ../suite; ln -s ../../suite tests/linked
        touch local.{py,txt} out/{run.sh,a.py} out/deep/{a.py,suite/a.py} secrets/key ../above
        touch tests/local/a.{py,txt} ../suite/data; ln -s ../above link.py",
    );
    let snapshots = project.snapshots();
    snapshots.watch(watchlist()).unwrap();
    let first = snapshots.take().unwrap();
    project.sh(r"printf 'late*\n.cache\n' >> .gitignore; mkdir -p late/{more,node_modules} .cache
        touch late.txt late/more/a.{py,txt} late/node_modules/a.py .cache/a.py; echo 1 > local.py");
    let second = snapshots.take().unwrap();

    let entries = snapshots.entries_with_watched(&second).unwrap();
    let paths_of = |origin| {
        let entries = entries.iter().filter(|(_, entry)| entry.origin == origin);
        entries.map(|(path, _)| path.as_str()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(paths_of(Origin::Project), ".gitignore tests/linked");
    assert_eq!(paths_of(Origin::Linked), "link.py");
    assert_eq!(paths_of(Origin::Outside), "../above .git/info/exclude tests/linked/data");
    let ignored = "late.txt late/more/a.py local.py out/deep/suite/a.py out/run.sh secrets/key \
        tests/local/a.py";
    assert_eq!(paths_of(Origin::Ignored), ignored);

    assert_eq!(snapshots.changed(&first, &second).unwrap(), [".gitignore"]);
    assert!(!snapshots.patch(&first, &second).unwrap().contains("local.py"));
    project.restore(&snapshots, &first);
    assert_eq!(project.sh("cat local.py; ls late.txt"), "1\nlate.txt\n");
}

const LOOSE_OBJECTS: &str = "find ../state/snapshots -path '*/objects/??/*'";

#[test]
fn a_few_edits_give_the_tree_that_git_would_write() {
    let project = Project::new(&format!(
        "mkdir -p a/deep/er a.b v1-g1234 to-file; echo 1 | tee a/deep/er/x a.b/x a-b a0 to-folder \
         to-file/x > v1-g1234/x; ln -s a link; {COMMIT}; git gc -q"
    ));
    let snapshots = project.snapshots();
    snapshots.take().unwrap();
    for edit in [
        "echo 2 | tee a/deep/er/x > v1-g1234/x",
        "rm -r to-file to-folder link; mkdir -p to-folder link/deep; echo 3 | tee to-file to-folder/x > link/deep/x",
        "rm a/deep/er/x; chmod +x a0; touch a-b",
        "mkdir -p a/new; echo 4 > 'a/new/\"é\\ '; ln -s nowhere a/link",
        "rm -r ./*",
    ] {
        project.sh(edit);
        let tree = snapshots.take().unwrap();
        assert_eq!(tree, project.sh("git add -A; git write-tree").trim(), "{edit}");
    }
    assert_ne!(project.sh(LOOSE_OBJECTS), "");
    snapshots.store().unwrap().args(["fsck", "--strict"]).run().unwrap();
}

#[test]
fn a_small_patch_is_the_one_that_git_makes() {
    let project = Project::new(&format!(
        r"mkdir -p src/deep gone; {{ echo 'def long():  '; seq 30; echo _next; seq 31 60; }} > src/deep/a.py
        printf 'a\rb\r\n\xe9\n' > é; printf end > open; echo 1 > gone/f; touch empty filled; {COMMIT}; git gc -q"
    ));
    let snapshots = project.snapshots();
    let base = snapshots.take().unwrap();
    for (edit, is_small) in [
        (
            "sed -i.old -e s/^10$/x/ -e /^17$/d -e s/^25$/y/ -e s/^60$/z/ src/deep/a.py; rm src/deep/*.old",
            true,
        ),
        (r"printf 'a\rc\r\n\xe9\n' > é; echo more >> open; echo 1 > filled", true),
        (
            "rm -r gone empty; mkdir new; touch new/empty src.txt; printf x > run; chmod +x run",
            true,
        ),
        ("echo 1 > 'a b'", false),
        ("rm 'a b'; chmod +x open", false),
        ("chmod -x open; ln -s open link", false),
        (r"rm link; printf '\0' > binary", false),
        ("rm binary; echo 1 > gone", false),
        ("rm gone; seq 4000 > long", false),
        ("rm long", true),
    ] {
        project.sh(edit);
        let tree = snapshots.take().unwrap();
        let of_git =
            snapshots.diff_tree(&["-p", "--binary"], &base, &tree).unwrap().bytes().unwrap();
        assert_eq!(
            names::text(&snapshots.exact_patch(&base, &tree).unwrap()),
            names::text(&of_git)
        );
        assert_eq!(snapshots.small_patch(&base, &tree).is_some(), is_small, "{edit}");
    }
}

#[test]
fn an_edit_that_could_not_be_stored_is_in_the_next_snapshot() {
    let project = Project::new("echo 1 > file");
    let snapshots = project.snapshots();
    let first = snapshots.take().unwrap();
    // The edit must be older than a tick of the clock, or it would be read again in any case.
    let id = project.sh("echo 2 > file; sleep 0.05; git hash-object file");
    let in_the_way = snapshots.git_dir.join("objects").join(&id[..2]);
    fs_err::write(&in_the_way, "").unwrap();
    assert!(snapshots.take().is_err());
    fs_err::remove_file(&in_the_way).unwrap();
    let second = snapshots.take().unwrap();
    assert_eq!(snapshots.changed(&first, &second).unwrap(), ["file"]);
    assert_eq!(snapshots.contents(&[format!("{second}:file")]).unwrap(), [Some(b"2\n".to_vec())]);
}

#[test]
fn an_object_that_a_power_cut_has_emptied_is_written_again() {
    let project = Project::new("echo 1 > file");
    let snapshots = project.snapshots();
    let take = |content: &str| {
        fs_err::write(project.path("file"), content).unwrap();
        snapshots.take().unwrap()
    };
    for content in ["first", "second", "third"] {
        take(content);
    }
    let id = project.sh("printf second | git hash-object --stdin");
    project.sh(&format!("truncate -s 0 ../state/snapshots/*/objects/{}/{}", &id[..2], &id[2..]));
    let file = format!("{}:file", take("second"));
    assert_eq!(snapshots.contents(&[file]).unwrap(), [Some(b"second".to_vec())]);
}

#[test]
fn merging_the_packs_of_a_store_loses_no_tree() {
    let project = Project::new(&format!("echo packed > kept; {COMMIT}; git gc -q"));
    let snapshots = project.snapshots();
    let take = |number: usize| {
        fs_err::write(project.path("count"), number.to_string()).unwrap();
        // So many files go into a pack, and the count alone becomes a loose object.
        for file in 0..if number < 66 { 40 } else { 0 } {
            fs_err::write(project.path(&format!("file-{file}")), number.to_string()).unwrap();
        }
        // A file that was written within a tick of the clock is read again by the next snapshot.
        std::thread::sleep(std::time::Duration::from_millis(if number < 65 { 0 } else { 30 }));
        snapshots.take().unwrap()
    };
    let trees: Vec<_> = (0..70).map(take).collect();
    assert_ne!(project.sh(LOOSE_OBJECTS), "");
    let (root, state) = (&snapshots.top, project.path("../state"));
    Snapshots::create(root, Repository::find(root).as_ref(), state.join("next"), &state).unwrap();
    project.sh("rm -rf .git");

    // One is the user's, and one is the merged.
    assert_eq!(project.sh("ls ../state/snapshots/*/objects/pack/*.pack").lines().count(), 2);
    assert_eq!(project.sh(LOOSE_OBJECTS), "");
    let objects: Vec<_> = trees.iter().map(|tree| format!("{tree}:count")).collect();
    let counts: Vec<_> = (0..70).map(|number| Some(number.to_string().into_bytes())).collect();
    assert_eq!(snapshots.contents(&objects).unwrap(), counts);
    let kept = snapshots.contents(&[format!("{}:kept", trees[0])]).unwrap();
    assert_eq!(kept, [Some(b"packed\n".to_vec())]);
}

#[test]
fn the_first_releases_snapshots_still_diff_and_restore() {
    for format in ["sha1", "sha256"] {
        let project = Project::new(&format!(
            r"git init -q --object-format={format}; git config core.autocrlf true
            printf 'old\r\n' | tee kept > edited; {COMMIT}; mkdir -p ../state/objects/info
            echo $PWD/.git/objects > ../state/objects/info/alternates; cp .git/index ../state
            echo node_modules/ > ../state/excludes; printf %s $(git write-tree) > ../state/last"
        ));
        let (top, folder) = (project.path(""), project.path("../state"));
        let stored = serde_json::json!({"top": top, "git_dir": top.join(".git"), "folder": folder});
        let snapshots: Snapshots = serde_json::from_value(stored).unwrap();
        let first = project.sh("cat ../state/last");
        project.sh(r"printf 'new\r\n' | tee edited > added");
        let second = project
            .sh("export GIT_INDEX_FILE=../state/index GIT_OBJECT_DIRECTORY=../state/objects
            git add -A; printf %s $(git write-tree)");
        assert_eq!(snapshots.changed(&first, &second).unwrap(), ["added", "edited"]);
        assert!(snapshots.patch(&first, &second).unwrap().ends_with("-old\n+new"));
        project.sh("git init -q nested; echo mine > nested/file");
        let (restoration, _) = project.restore(&snapshots, &first);
        assert_eq!([restoration.written, restoration.deleted], [["edited"], ["added"]]);
        assert_eq!(project.sh("cat edited kept nested/file"), "old\r\nold\r\nmine\n");
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Node {
    File { content: Vec<u8>, is_executable: bool },
    Link(Vec<u8>),
}

type Tree = BTreeMap<PathBuf, Node>;

/// Few names, so that two trees often put a file, a link and a folder in the same place.
fn trees() -> impl Strategy<Value = Tree> {
    let mut names: Vec<&[u8]> =
        vec![b"a", b"b.txt", b"-c d ", b"\"\\*\n", "é".as_bytes(), b"git~1"];
    // APFS has only UTF-8 names.
    names.extend(cfg!(target_os = "linux").then_some(&b"men\xfc"[..]));
    let path = prop::collection::vec(prop::sample::select(names), 1..4);
    let lines = "(a|\r\n|\n|\r|output\n|\\$Id\\$){0,6}".prop_map(String::into_bytes);
    let file = (prop_oneof![lines, any::<Vec<u8>>()], any::<bool>());
    let node = prop_oneof![
        3 => file.prop_map(|(content, is_executable)| Node::File { content, is_executable }),
        1 => "a|\\.\\./outside|\\./b\\.txt/|no\nwhere".prop_map(|target| Node::Link(target.into())),
    ];
    let path = path.prop_map(|parts| names::path_from(parts.join(&b'/')));
    prop::collection::btree_map(path, node, 0..10).prop_map(|mut tree| {
        let paths: Vec<_> = tree.keys().cloned().collect();
        tree.retain(|path, _| !paths.iter().any(|other| other != path && path.starts_with(other)));
        tree
    })
}

/// Edits the files below `top` until they are `tree`.
fn grow(top: &Path, tree: &Tree) {
    let there = found(top);
    for path in there.keys().filter(|path| there.get(*path) != tree.get(*path)) {
        fs_err::remove_file(top.join(path)).unwrap();
    }
    for (path, node) in tree.iter().filter(|(path, node)| there.get(*path) != Some(node)) {
        let path = top.join(path);
        files::remove(&path).and_then(|()| fs_err::create_dir_all(path.parent().unwrap())).unwrap();
        match node {
            Node::Link(target) => files::symlink(&names::path_from(target.clone()), &path).unwrap(),
            Node::File { content, is_executable } => {
                let mode = PermissionsExt::from_mode(if *is_executable { 0o755 } else { 0o644 });
                fs_err::write(&path, content)
                    .and_then(|()| fs_err::set_permissions(&path, mode))
                    .unwrap();
            }
        }
    }
}

fn found(top: &Path) -> Tree {
    let entries =
        walkdir::WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let node = |path: &Path| match std::fs::read_link(path) {
        Ok(target) => Node::Link(target.into_os_string().into_encoded_bytes()),
        Err(_) => Node::File {
            content: fs_err::read(path).unwrap(),
            is_executable: path.metadata().unwrap().permissions().mode() & 0o100 != 0,
        },
    };
    let files = entries.map(Result::unwrap).filter(|entry| !entry.file_type().is_dir());
    files
        .map(|file| (file.path().strip_prefix(top).unwrap().to_owned(), node(file.path())))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, ..crate::testing::seeded() })]

    #[test]
    fn git_applies_any_small_patch(texts in prop::array::uniform6("(a\n|b\n|c\n|\n|\r|-- ){0,40}")) {
        let project = Project::new("git init -q");
        let snapshots = project.snapshots();
        snapshots.take().unwrap();
        let write = |texts: &[String]| {
            for (number, text) in texts.iter().enumerate() {
                fs_err::write(project.path(&number.to_string()), text).unwrap();
            }
            snapshots.take().unwrap()
        };
        let (new, old) = (write(&texts[..3]), write(&texts[3..]));
        fs_err::write(project.path("../patch"), snapshots.small_patch(&old, &new).unwrap()).unwrap();
        project.sh("git apply ../patch");
        prop_assert_eq!(snapshots.take().unwrap(), new);
    }

    #[test]
    fn any_tree_comes_back_and_what_it_replaces_is_saved(trees in [trees(), trees(), trees()]) {
        let project = Project::new(
            "git init -q; git config core.autocrlf true; git config filter.lossy.clean 'sed /output/d'
            mkdir -p .git/info ../outside; echo '* text ident filter=lossy' > .git/info/attributes",
        );
        let top = project.path("");
        grow(&top, &trees[0]);
        project.sh("git add -A --ignore-errors || true; git commit -qm start --allow-empty; git gc -q");
        let snapshots = project.snapshots();
        let first = snapshots.take().unwrap();
        grow(&top, &trees[1]);
        let second = snapshots.take().unwrap();
        let differing = trees[0].keys().chain(trees[1].keys()).filter(|path| trees[0].get(*path) != trees[1].get(*path));
        let differing: std::collections::BTreeSet<_> = differing.map(|path| names::of(path)).collect();
        let mut changed = snapshots.changed(&first, &second).unwrap();
        changed.sort();
        prop_assert_eq!(changed, Vec::from_iter(differing));
        grow(&top, &trees[2]);
        project.sh("rm -rf .git/objects");

        for (id, tree) in [(&first, &trees[0]), (&second, &trees[1])] {
            let mut replaced = found(&top);
            replaced.retain(|path, node| tree.get(path) != Some(node));
            let (_, saved) = project.restore(&snapshots, id);
            prop_assert_eq!(&found(&top), tree);
            prop_assert_eq!(saved.map(|saved| found(&saved)).unwrap_or_default(), replaced);
            prop_assert_eq!(&snapshots.take().unwrap(), id);
        }
        prop_assert_eq!(found(&project.path("../outside")), Tree::new());
    }
}
