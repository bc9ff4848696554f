use std::collections::BTreeMap;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tokens::MAX_DEPTH;
use super::*;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Point,
    Circle(f64),
    Line(i32, u64),
    Box { side: u8 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Drawing {
    title: String,
    #[serde(skip)]
    cache: u8,
    shapes: Vec<Shape>,
    layers: BTreeMap<u32, Option<bool>>,
    scale: Option<f32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Strict {
    #[serde(rename = "size")]
    _size: u8,
}

fn refusal<T: DeserializeOwned + std::fmt::Debug>(text: &str) -> String {
    from_json::<T>(text).unwrap_err().to_string()
}

#[test]
fn every_form_that_serde_json_writes_is_read_back() {
    let drawing = Drawing {
        title: "a \"b\" \\ \n é \u{1f600}".into(),
        cache: 0,
        shapes: vec![Shape::Point, Shape::Circle(0.1), Shape::Line(-7, u64::MAX), Shape::Box { side: 3 }],
        layers: [(1, Some(true)), (20, None)].into(),
        scale: Some(0.3),
    };
    assert_eq!(from_json::<Drawing>(&serde_json::to_string_pretty(&drawing).unwrap()).unwrap(), drawing);
}

#[test]
fn fields_may_come_in_any_order_and_unknown_ones_are_passed_over() {
    let text = r#"{"layers": {}, "new": [{"title": 1}], "shapes": [], "title": "t"}"#;
    let expected = Drawing { title: "t".into(), cache: 0, shapes: vec![], layers: BTreeMap::new(), scale: None };
    assert_eq!(from_json::<Drawing>(text).unwrap(), expected);
}

#[test]
fn an_error_says_what_and_where() {
    assert_eq!(refusal::<Strict>("{\n  \"size\": \"9\"}"), "expected a number at line 2 column 11");
    assert_eq!(refusal::<Strict>(r#"{"sise": 9}"#), "unknown field `sise`, expected `size` at line 1 column 9");
    assert_eq!(refusal::<Strict>("{}"), "missing field `size` at line 1 column 3");
    assert_eq!(refusal::<Strict>(r#"{"size": 9"#), "expected `,`, but the text ends at line 1 column 11");
    assert_eq!(refusal::<Strict>(r#"{"size": 9,}"#), "trailing comma at line 1 column 12");
    assert!(refusal::<Strict>(r#"{"size": 256}"#).starts_with("invalid value: integer `256`"));
    assert!(refusal::<Shape>(r#""Star""#).starts_with("unknown variant `Star`"));
}

#[test]
fn what_is_not_json_is_refused() {
    for text in ["", "[1,]", "[,1]", "[1 2]", "[[] 2]", "[1}", r#"{"a" 1}"#, r#"{"a": 1,}"#, "{1: 1}", "1 1", "1e999"] {
        assert!(from_json::<Value>(text).is_err(), "{text}");
    }
    for text in [r#""Circle""#, r#"{"Point": null}"#, r#"{"Line": [1, 2, 3]}"#, r#"{"Circle": 1, "Circle": 2}"#] {
        assert!(from_json::<Shape>(text).is_err(), "{text}");
    }
}

#[test]
fn nesting_is_limited_above_that_of_any_trace() {
    let nested = |depth| from_json::<Value>(&("[".repeat(depth) + &"]".repeat(depth)));
    assert!(nested(MAX_DEPTH).is_ok());
    assert!(nested(100_000).unwrap_err().to_string().starts_with("it nests too deeply"));
}

fn values() -> impl Strategy<Value = Value> {
    let text = r#"["\\\[\]{},: \n\x00aé😀]{0,20}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 30, 4, move |inner| {
        let object = prop::collection::vec((text, inner.clone()), 0..4).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), object]
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn any_value_is_indented_as_by_serde_json_and_read_back(value in values()) {
        let indented = indent(&value.to_string());
        prop_assert_eq!(&indented, &serde_json::to_string_pretty(&value).unwrap());
        prop_assert_eq!(from_json::<Value>(&indented).unwrap().to_string(), value.to_string());
    }

    #[test]
    fn a_cut_text_is_refused(value in values(), cut in any::<prop::sample::Index>()) {
        let text = format!("[{value}]");
        prop_assert!(from_json_bytes::<Value>(&text.as_bytes()[..cut.index(text.len())]).is_err());
    }
}
