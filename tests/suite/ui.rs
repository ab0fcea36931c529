//! The `ui` mount, as scripts see it and as the server does. tests/browser has what needs a browser.

use grasp::providers::ui::{Effect, Ui, degrade};
use grasp::{Call, Namespace};
use serde_json::{Value, json};

use crate::support::Sandbox;

const LIST: &str = r#"cd /ui/web/live; echo '{"id":"r","type":"view","children":[{"id":"a","type":"text"}]}' > c/tree; cd c
    ids() { jq -r '[.. | .id? // empty] | join(" ")' tree; }"#;

#[test]
fn patches_change_the_tree() {
    let script = r#"
        echo '{"op":"create","id":"b","parentId":"r","index":0,"node":{"id":"b","type":"text","props":{"x":1}}}' > patch; ids
        printf '%s\n' '{"op":"reorder","id":"b","parentId":"r","index":1}' '[{"op":"update","id":"b","props":{"y":2}}]' > patch
        ids; jq -c '.children[1].props' tree
        .actions/aup_patch --ops '[{"op":"remove","id":"a"}]' > /dev/null; ids
        cd ..; rm -r c; ls"#;
    assert_eq!(
        Sandbox::new().script(&["/ui:ui"], &format!("{LIST}{script}")).ok(),
        "r b a\nr a b\n{\"x\":1,\"y\":2}\nr b\n"
    );
}

#[test]
fn a_bad_tree_or_batch_fails_and_changes_nothing() {
    for (file, text, reason) in [
        ("tree", r#"{"id":"x"}"#, "has no type"),
        ("tree", r#"{"id":"x","type":"view""#, "not JSON"),
        ("tree", r#"{"id":"x","type":"text","src":"/a/../b"}"#, "not a plain path"),
        ("tree", r#"{"id":"x","type":"action","events":{"click":{"exec":"JavaScript:x"}}}"#, "not a plain path"),
        ("patch", r#"[{"op":"remove","id":"a"},{"op":"remove","id":"a"}]"#, "operation 2: there is no node"),
        ("patch", r#"{"op":"create","id":"a","parentId":"r","node":{"id":"a","type":"text"}}"#, "id of another"),
        ("patch", r#"{"op":"reorder","id":"a","parentId":"r","index":1}"#, "past the end"),
        ("patch", r#"{"op":"update","id":"a","children":3}"#, "must have an array"),
        ("other", "{}", "not permitted"),
    ] {
        let script = format!("{LIST}\necho '{text}' > {file}; status=$?; ids; exit $status");
        assert_eq!(Sandbox::new().script(&["/ui:ui"], &script).fails_with(reason).stdout, "r a\n");
    }
}

#[test]
fn events_are_followed_and_can_be_read_one_at_a_time() {
    let namespace = Namespace::builder().mount("/ui:ui").build().unwrap();
    let (shell, mount) = (namespace.session(), namespace.files().tree().place("/ui".into()).mount);
    let ui = Ui::of(&mount).unwrap();
    let events = json!({
        "change": {"target": "n", "set": {"props": {"label": "$args.user.name"}}},
        "send": {"exec": "/x", "args": {"a": 1, "b": 1}},
    });
    shell.call(
        Call::new("cat > web/start/tree").stdin(json!({"id": "n", "type": "input", "events": events}).to_string()),
    );

    let (id, page) = ui.join_session("", "", Value::Null).unwrap();
    assert_eq!(ui.join_session(&id, page.token(), Value::Null).unwrap().0, id);
    assert_ne!(ui.join_session(&id, "wrong", Value::Null).unwrap().0, id);
    let mut feed = page.follow();
    assert_eq!(feed.render.unwrap()["treeVersion"], 1);

    let react = |event, data: Value| page.react("n", event, data.as_object().unwrap().clone());
    assert!(react("click", json!({})).is_err());
    react("change", json!({"user": {"name": "Ann"}})).unwrap();
    assert_eq!(feed.updates.try_recv().unwrap()["ops"][0]["props"]["label"], "Ann");
    let Ok(Effect::Run { arguments, .. }) = react("send", json!({"b": 2})) else { panic!("no action") };
    assert_eq!(Value::from(arguments), json!({"a": 1, "b": 2}));

    let script =
        format!("grep -r nothing .; cd web/sessions/{id}; for _ in 1 2; do head -n 1 events | jq -r .event; done");
    assert_eq!(shell.call(script).stdout, "change\nsend\n");
    assert_eq!(shell.call("read -t 0.05 < events; echo $?").stdout, "142\n");
}

#[test]
fn what_a_device_cannot_draw_is_degraded() {
    let render = json!({"root": {"id": "r", "type": "view", "children": [{"id": "c", "type": "chart"}]}});
    let chart = |primitives| degrade(render.clone(), &json!({"primitives": primitives}))["root"]["children"][0].clone();
    assert_eq!(
        chart(json!({"text": "native", "table": "unsupported"})),
        json!({"id": "c", "type": "text", "props": {"_degradedFrom": "chart"}})
    );
    assert_eq!(chart(json!({}))["props"]["_unsupported"], true);
    assert_eq!(chart(Value::Null)["type"], "chart");
}
