//! Taking the user's commits into the plan branch.

use anyhow::Result;

use super::state::Plan;
use super::{branch, recheck, replay, trees};
use crate::deliver;

/// The tip of the plan branch, once it holds the user's HEAD and no commit that they have left
/// behind. The caller holds [`trees::lock`].
pub fn catch_up(plan: &Plan) -> Result<String> {
    let root = &plan.root;
    let tip = branch::plan_tip(plan)?;
    if branch::is_user_on_another_branch(plan) {
        return Ok(tip);
    }
    let head = deliver::branch::head(root)?;
    let stranded = branch::stranded(root)?;
    let next = match stranded {
        None if deliver::branch::is_ancestor(root, &head, &tip) => tip.clone(),
        _ if deliver::branch::was_squashed(root, &tip, &head) => head.clone(),
        Some(own) => {
            recheck::owe(&plan.name)?;
            replay::onto(plan, &head, &own, None)?.tip
        }
        None => {
            let tree = trees::shared_at(plan, &tip)?;
            let joined = replay::join(&tree, plan, &head, &|task| task.verified().is_some())?;
            recheck::owe(&plan.name)?;
            joined
        }
    };
    if next != tip {
        branch::move_plan_branch(root, &tip, &next)?;
    }
    branch::note_taken(root, &head)?;
    Ok(next)
}
