//! Taking back some keys of a JSON or TOML file, and leaving the rest.

use serde_json::{Map, Value};

/// `new`, with the old value of each dotted key that `is_undone`.
pub fn undo(
    old: Option<&Value>,
    new: Option<&Value>,
    key: &str,
    is_undone: &dyn Fn(&str) -> bool,
) -> Option<Value> {
    if old == new {
        return new.cloned();
    }
    let of_own_side = if is_undone(key) { old } else { new };
    let [Some(before), Some(after)] = [old, new].map(members) else { return of_own_side.cloned() };
    let mut merged = Map::new();
    for name in after.keys().chain(before.keys().filter(|name| !after.contains_key(*name))) {
        let key = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
        if let Some(member) = undo(before.get(name), after.get(name), &key, is_undone) {
            merged.insert(name.clone(), member);
        }
    }
    let is_list = [old, new].into_iter().flatten().any(Value::is_array);
    merged.retain(|_, member| !is_list || member["name"].is_string());
    // An empty table can mean something, as `[workspace]` does. It stays only if it was written so.
    if merged.is_empty() && !key.is_empty() && !of_own_side.is_some_and(is_bare) {
        return None;
    }
    Some(if is_list { merged.into_values().collect() } else { merged.into() })
}

/// The members of a table, or of a list of tables that have names. What is absent has none.
fn members(value: Option<&Value>) -> Option<Map<String, Value>> {
    let named = |item: &Value| Some((item["name"].as_str()?.to_owned(), item.clone()));
    match value {
        None => Some(Map::new()),
        Some(Value::Object(map)) => Some(map.clone()),
        Some(Value::Array(items)) if !items.is_empty() => items.iter().map(named).collect(),
        Some(_) => None,
    }
}

fn is_bare(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty)
}
