//! The gates that a loop lists under `human_gates`.

use super::{Place, deleted, is_within, push, real};
use crate::syntax::shell::{self, Command};
use crate::syntax::text::{listed, matches};

const PUSH: &str = "git push, git subtree push, git send-pack, jj git push, hg push";

const MERGE: &str = "gh pr merge, glab mr merge, hub merge";
const MERGING: &str = "Merging a pull request";

const PUBLISH: &str = "npm publish, npm unpublish, pnpm publish, yarn publish, yarn npm publish, \
    bun publish, deno publish, jsr publish, lerna publish, changeset publish, semantic-release, \
    cargo publish, cargo yank, twine upload, uv publish, poetry publish, flit publish, \
    hatch publish, pdm publish, maturin publish, gem push, gem yank, rake release, mvn deploy, \
    mvnw deploy, gradle publish, gradlew publish, dotnet nuget push, docker push, \
    docker image push, podman push, helm push, gh release create, gh release upload, \
    goreleaser release, vsce publish, npm run publish, npm run release, make publish";

const DEPLOY: &str = "kubectl apply, kubectl create, kubectl delete, kubectl replace, \
    kubectl patch, kubectl scale, kubectl rollout restart, kubectl rollout undo, helm install, \
    helm upgrade, helm uninstall, helm rollback, terraform apply, terraform destroy, tofu apply, \
    tofu destroy, pulumi up, pulumi destroy, cdk deploy, cdk destroy, sam deploy, \
    serverless deploy, sls deploy, fly deploy, flyctl deploy, vercel deploy, vercel --prod, \
    netlify deploy, firebase deploy, wrangler deploy, wrangler pages deploy, railway up, \
    kamal deploy, eb deploy, gcloud app deploy, gcloud run deploy, gcloud functions deploy, \
    aws cloudformation deploy, aws lambda update-function-code, az webapp deploy, az webapp up, \
    docker stack deploy, ansible-playbook, npm run deploy, pnpm deploy, pnpm run deploy, \
    yarn deploy, yarn run deploy, make deploy, just deploy, deploy.sh";

const SPEND: &str = "aws ec2 run-instances, aws ec2 start-instances, aws rds create-db-instance, \
    aws eks create-cluster, aws sagemaker create-training-job, eksctl create, \
    aws route53domains register-domain, gcloud compute instances create, \
    gcloud container clusters create, gcloud sql instances create, az vm create, az aks create, \
    doctl compute droplet create, hcloud server create, fly launch, fly scale, heroku ps:scale, \
    heroku addons:create, vercel domains buy, stripe charges create, \
    stripe payment_intents create, stripe payouts create, stripe refunds create, modal run, \
    sky launch";

/// The options that take a value and may stand before a subcommand.
const VALUED_OPTIONS: &str = "-C -c -R -n -f -F -w --git-dir --work-tree --repo --namespace \
    --context --kubeconfig --profile --region --project --prefix --filter --workspace --cwd \
    --registry --config --manifest-path";

pub enum Gate<'a> {
    /// What its commands do, and their comma-separated prefixes.
    Known(&'static str, &'static str),
    Merge,
    PushDefault,
    Delete,
    /// A command prefix of the user's.
    Prefix(&'a str),
}

impl<'a> Gate<'a> {
    pub fn of(name: &'a str) -> Self {
        match plain(name).as_str() {
            "push" => Self::Known("Pushing", PUSH),
            "merge" => Self::Merge,
            "publish" => Self::Known("Publishing", PUBLISH),
            "deploy" => Self::Known("Deploying", DEPLOY),
            "spend" => Self::Known("Spending money", SPEND),
            "push-default" => Self::PushDefault,
            "delete" | "delete-outside-the-project" => Self::Delete,
            _ => Self::Prefix(name.trim().trim_end_matches([':', '*', ' '])),
        }
    }

    /// What the command does that this gate stops.
    pub fn stops(&self, place: &Place, command: &Command, earlier: &[Command]) -> Option<String> {
        match self {
            Self::Known(what, prefixes) => {
                let prefix = prefixes.split(", ").find(|prefix| starts_with(command, prefix))?;
                (!is_rehearsal(command)).then(|| format!("{what} (`{prefix}`)"))
            }
            Self::Merge if merges_by_api(command) => Some(format!("{MERGING} through an API")),
            Self::Merge => Self::Known(MERGING, MERGE).stops(place, command, earlier),
            Self::PushDefault if starts_with(command, "git push") && !is_rehearsal(command) => {
                push::beyond_own_branch(place, command, earlier).map(str::to_owned)
            }
            Self::PushDefault => None,
            Self::Delete => {
                let word = deleted(command).into_iter().find(|word| is_outside(place, word))?;
                Some(format!("Deleting outside the project (`{word}`)"))
            }
            Self::Prefix(prefix) => {
                let wanted = shell::parse(prefix).pop()?;
                let plain = format!("{} {}", wanted.program(), wanted.args().join(" "));
                starts_with(command, &plain).then(|| format!("`{prefix}`"))
            }
        }
    }

    pub fn prefixes(&self) -> Vec<String> {
        let prefixes = match self {
            Self::Known(_, prefixes) => prefixes,
            Self::Merge => MERGE,
            Self::PushDefault => {
                "git push --force, git push -f, git push origin main, git push origin master"
            }
            // No prefix can tell the project from the rest of the disk.
            Self::Delete | Self::Prefix("") => return Vec::new(),
            Self::Prefix(prefix) => return vec![(*prefix).to_owned()],
        };
        prefixes.split(", ").map(str::to_owned).collect()
    }
}

/// A gate's name, however it was spelt.
pub fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', ' '], "-")
}

/// Whether the command is the prefix's program with the prefix's words, options aside.
fn starts_with(command: &Command, prefix: &str) -> bool {
    let mut wanted = prefix.split_ascii_whitespace();
    let mut args = command.args();
    let mut program = command.program();
    if let [flag, module, rest @ ..] = args
        && flag == "-m"
        && program.starts_with("python")
    {
        (program, args) = (module, rest);
    } else if let [script, rest @ ..] = args
        && command.is_shell()
    {
        (program, args) = (script.rsplit('/').next().unwrap_or(script), rest);
    }
    if wanted.next() != Some(program) {
        return false;
    }
    // Build tools take several goals, in any order.
    let takes_goals = listed("make mvn mvnw gradle gradlew rake", program);
    let mut verbs = args.iter().enumerate().filter(|(index, word)| {
        let is_value = *index > 0 && listed(VALUED_OPTIONS, &args[index - 1]);
        !is_value && !word.starts_with(['-', '+'])
    });
    wanted.all(|word| match takes_goals || word.starts_with('-') {
        true => args.iter().any(|arg| arg == word),
        false => verbs.next().is_some_and(|(_, verb)| verb == word),
    })
}

/// A `GET` of the same address only asks whether the request was merged.
fn merges_by_api(command: &Command) -> bool {
    let has = |patterns| command.args().iter().any(|word| matches(patterns, &word.to_lowercase()));
    let is_api = ["gh api", "glab api", "hub api", "curl"].iter().any(|p| starts_with(command, p));
    is_api
        && (has("put -xput --method=put") && has("*pulls/*/merge* *merge_requests/*/merge*")
            || has("*mergepullrequest* *enablepullrequestautomerge* *enqueuepullrequest*"))
}

fn is_rehearsal(command: &Command) -> bool {
    command.has("--dry-run --dry-run=client --dry-run=server --dry-run=true --help")
}

/// Scratch files in the temporary folder are the agent's own, unless home or project lies there too.
fn is_outside(place: &Place, word: &str) -> bool {
    let Some(path) = place.resolve(word) else { return false };
    // Deleting a link leaves its target alone.
    let path = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !word.ends_with('/') => real(parent).join(name),
        _ => real(&path),
    };
    let root = real(place.root);
    let project = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&root);
    if path.starts_with(project) {
        return path == project && !word.ends_with('.');
    }
    let is_scratch = [std::env::temp_dir(), "/tmp".into()].iter().any(|temporary| {
        let first = path.strip_prefix(real(temporary)).ok().and_then(|rest| rest.iter().next());
        first.filter(|first| *first != "*").is_some_and(|first| {
            let top = temporary.join(first);
            !is_within(project, &top) && !std::env::home_dir().is_some_and(|h| is_within(&h, &top))
        })
    });
    !is_scratch
}
