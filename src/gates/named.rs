//! The gates that a loop lists under `human_gates`.

use super::prefix::starts_with;
use super::surroundings::Surroundings;
use super::{deletion, push};
use crate::syntax::shell::{self, Command};
use crate::syntax::text::matches;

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

/// The pushes that `push-default` certainly stops, for providers that can only deny by prefix.
const PUSH_DEFAULT: &str =
    "git push --force, git push -f, git push origin main, git push origin master";

#[derive(PartialEq, Eq)]
pub enum Gate<'a> {
    Commands {
        /// What the commands do, as the subject of a sentence.
        deed: &'static str,
        /// How they start, separated by commas.
        prefixes: &'static str,
    },
    Merge,
    PushDefault,
    Delete,
    /// The start of a command that the user has listed.
    Prefix(&'a str),
}

impl<'a> Gate<'a> {
    pub fn named(name: &'a str) -> Self {
        match normalized(name).as_str() {
            "push" => Self::Commands { deed: "Pushing", prefixes: PUSH },
            "merge" => Self::Merge,
            "publish" => Self::Commands { deed: "Publishing", prefixes: PUBLISH },
            "deploy" => Self::Commands { deed: "Deploying", prefixes: DEPLOY },
            "spend" => Self::Commands { deed: "Spending money", prefixes: SPEND },
            "push-default" => Self::PushDefault,
            "delete" | "delete-outside-the-project" => Self::Delete,
            _ => Self::Prefix(name.trim().trim_end_matches([':', '*', ' '])),
        }
    }

    /// What the command does that this gate stops.
    pub fn stops(
        &self,
        place: &Surroundings,
        command: &Command,
        earlier: &[Command],
    ) -> Option<String> {
        match self {
            Self::Commands { deed, prefixes } => by_prefix(deed, prefixes, command),
            Self::Merge if merges_by_api(command) => Some(format!("{MERGING} through an API")),
            Self::Merge => by_prefix(MERGING, MERGE, command),
            Self::PushDefault if starts_with(command, "git push") && !is_rehearsal(command) => {
                push::beyond_own_branch(place, command, earlier).map(str::to_owned)
            }
            Self::PushDefault => None,
            Self::Delete => {
                let mut targets = deletion::targets(command, earlier).into_iter();
                let word = targets.find(|word| deletion::is_outside(place, word))?;
                Some(format!("Deleting outside the project (`{word}`)"))
            }
            Self::Prefix(prefix) => {
                let wanted = shell::parse(prefix).pop()?;
                let words = format!("{} {}", wanted.program(), wanted.args().join(" "));
                starts_with(command, &words).then(|| format!("`{prefix}`"))
            }
        }
    }

    pub fn prefixes(&self) -> Vec<String> {
        let prefixes = match self {
            Self::Commands { prefixes, .. } => prefixes,
            Self::Merge => MERGE,
            Self::PushDefault => PUSH_DEFAULT,
            // No prefix can tell the project from the rest of the disk.
            Self::Delete | Self::Prefix("") => return Vec::new(),
            Self::Prefix(prefix) => return vec![(*prefix).to_owned()],
        };
        prefixes.split(", ").map(str::to_owned).collect()
    }
}

/// A gate's name, however it was spelt.
pub fn normalized(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', ' '], "-")
}

fn by_prefix(deed: &str, prefixes: &str, command: &Command) -> Option<String> {
    if is_rehearsal(command) {
        return None;
    }
    let prefix = prefixes.split(", ").find(|prefix| starts_with(command, prefix))?;
    Some(format!("{deed} (`{prefix}`)"))
}

fn merges_by_api(command: &Command) -> bool {
    let clients = ["gh api", "glab api", "hub api", "curl"];
    if !clients.iter().any(|client| starts_with(command, client)) {
        return false;
    }
    let has = |patterns| command.args().iter().any(|word| matches(patterns, &word.to_lowercase()));
    // A `GET` of the same address only asks whether the request was merged.
    let by_rest = has("put -xput --method=put") && has("*pulls/*/merge* *merge_requests/*/merge*");
    by_rest || has("*mergepullrequest* *enablepullrequestautomerge* *enqueuepullrequest*")
}

fn is_rehearsal(command: &Command) -> bool {
    command.has("--dry-run --dry-run=client --dry-run=server --dry-run=true --help")
}
