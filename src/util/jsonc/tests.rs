use serde_json::json;

use super::*;

/// One object with the list `l`, as people and programs write it.
const LAYOUTS: [&str; 16] = [
    "{\n  // first\n  \"a\": {} /* over\n lines */,\n  \"l\": []\n}",
    "{\n  \"a\": { /* x */ },\n  \"l\": [ /* y */ ]\n}",
    r#"{"a": {}, "l": ["cut \ud83d", "\ude00", "\ud83d\ude00", "\\ud83d"]}"#,
    r#"{"l":[1],"a":{"b":1}}"#,
    r#"{ "a": { "b": 1 }, "l": [ 1, 2 ] }"#,
    "{\n  \"a\": { \"b\": { \"c\": 1 } },\n  \"l\": []\n}\n",
    "{\r\n\t\"a\": {\r\n\t\t\"b\": 1\r\n\t},\r\n\t\"l\": [\r\n\t\t1\r\n\t]\r\n}",
    "{\n\n  \"a\": {},\n\n  \"l\": [\n\n    1\n\n  ]\n\n}\n",
    "{\n  \"a\": {\"b\": 1,},\n  \"l\": [\n    1, // one\n  ],\n}\n",
    "// top\r\n{\r\n  \"l\": [1], /* x */\r\n  \"a\": {} // last, really\r\n  // end\r\n}\r\n",
    "{\n  \"a\": { // none\n  },\n  \"l\": [\n    // none\n  ]\n}",
    "{ \"a\": {\"b\": 1}\n, \"l\": [ 1\n       , 2\n       ]\n}",
    "{\n  \"a\": {\n    \"b\": 1 },\n  \"l\": [\n    1 /* é */]   \n}",
    "{\"a\": {}, \"l\": []}",
    "{\n\"a\": {\"b\": 1 /* , */ ,\n\"c\": 2},\n\"l\": [1 // x\n]\n}",
    "{\"a\": 0, \"l\": [], \"a\": {\"b\": \"{,}\"}}",
];

#[test]
fn removing_what_was_added_gives_back_every_byte() {
    let value = json!({"command": "x", "args": ["a", {"b": null}], "env": {}});
    let list = JsonPath::of(&["l"]);
    for original in LAYOUTS {
        let mut json = JsonText::parse(original).unwrap();
        let length = json.get(&list).unwrap().as_array().unwrap().len();
        json.push(&list, &value).unwrap();
        let places = [JsonPath::of(&["new"]), JsonPath::of(&["a", "new"])];
        for place in &places {
            json.set(place, &value).unwrap();
        }

        let mut json = JsonText::parse(json.as_str()).unwrap();
        for place in places.iter().chain([&list.index(length)]) {
            assert_eq!(json.get(place).as_ref(), Some(&value), "{}", json.as_str());
            assert!(json.remove(place));
        }
        assert_eq!(json.as_str(), original);
    }
}

#[test]
fn removing_any_member_keeps_the_others_and_the_comments() {
    let crowded = "{ // first\n  \"a\": {}, \"z\": 1, // second\n  \"l\": [] }";
    for original in LAYOUTS[..15].iter().chain([&crowded]) {
        for key in ["a", "l"] {
            let mut json = JsonText::parse(original).unwrap();
            let mut expected = json.get(&JsonPath::default()).unwrap();
            expected.as_object_mut().unwrap().remove(key);
            assert!(json.remove(&JsonPath::of(&[key])));
            let json = JsonText::parse(json.as_str()).unwrap();
            assert_eq!(json.get(&JsonPath::default()), Some(expected));
            for comment in ["// top", "/* over", "// last", "// first", "// second"] {
                assert_eq!(json.as_str().contains(comment), original.contains(comment));
            }
        }
    }
}

#[test]
fn new_text_is_laid_out_like_its_neighbours() {
    for (original, expected) in [
        ("", "{\n  \"a\": {\n    \"k\": [1, 2]\n  }\n}\n"),
        ("// c", "// c\n{\n  \"a\": {\n    \"k\": [1, 2]\n  }\n}\n"),
        (r#"{"b":1}"#, r#"{"b":1,"a":{"k":[1,2]}}"#),
        (r#"{"a": { "b": 1 }}"#, r#"{"a": { "b": 1, "k": [1, 2] }}"#),
        (
            "{\r\n\t\"a\": {}\r\n}",
            "{\r\n\t\"a\": {\r\n\t\t\"k\": [1, 2]\r\n\t}\r\n}",
        ),
    ] {
        let mut json = JsonText::parse(original).unwrap();
        json.set(&JsonPath::of(&["a", "k"]), &json!([1, 2]))
            .unwrap();
        assert_eq!(json.as_str(), expected);
    }
}
