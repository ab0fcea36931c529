//! One page of a feed, as items.

use std::sync::Arc;

use feed_rs::parser::{ParseErrorKind, ParseFeedError};
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result};

/// How many characters of a title go in a name.
const MAX_STEM: usize = 60;

/// Where a JSON reply has things, as dotted paths.
pub struct Fields {
    pub items: Option<String>,
    pub name: Option<String>,
    pub id: Option<String>,
}

pub struct Item {
    /// With none, it is known by its position.
    pub identity: Option<String>,
    pub stem: Option<String>,
    pub extension: &'static str,
    pub time: Option<Timestamp>,
    pub contents: Arc<Vec<u8>>,
}

/// The items of a page, and its link to the next.
pub fn page(body: &[u8], fields: &Fields) -> Result<(Vec<Item>, Option<String>)> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start();
    if !body.starts_with(b"{") && !body.starts_with(b"[") {
        return syndicated(body);
    }
    let json: Value = serde_json::from_slice(body).map_err(senseless)?;
    let is_json_feed = json["version"].as_str().is_some_and(|version| version.contains("jsonfeed.org"));
    let items = if is_json_feed && fields.items.is_none() {
        syndicated(body)?.0
    } else {
        listed(&Exact::of(serde_json::from_slice(body).map_err(senseless)?)?, fields)?
    };
    let is_link = |next: &&str| next.starts_with(['/', '?']) || next.starts_with("http");
    let next = ["/next_url", "/next", "/links/next"].iter().find_map(|key| json.pointer(key)?.as_str().filter(is_link));
    Ok((items, next.map(String::from)))
}

fn senseless(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the reply is not a whole feed: {cause}"))
}

fn slug(title: &str) -> String {
    let words: Vec<&str> = title.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let slug: String = words.join("-").to_lowercase().chars().take(MAX_STEM).collect();
    if slug.is_empty() { "untitled".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

fn syndicated(body: &[u8]) -> Result<(Vec<Item>, Option<String>)> {
    // The parser's own stand-in for a missing id can be random.
    let parser = feed_rs::parser::Builder::new().id_generator(|_, _, _| String::new()).sanitize_content(false).build();
    let feed = parser.parse(body).map_err(|error| match error {
        ParseFeedError::ParseError(ParseErrorKind::NoFeedRoot) => {
            senseless("it is neither RSS with a version, Atom nor JSON")
        }
        error => senseless(error),
    })?;
    let next = feed.links.into_iter().find(|link| link.rel.as_deref() == Some("next")).map(|link| link.href);
    Ok((feed.entries.into_iter().map(entry).collect(), next))
}

fn entry(entry: feed_rs::model::Entry) -> Item {
    let title = entry.title.map(|title| title.content).unwrap_or_default();
    let title = Vec::from_iter(title.split_whitespace()).join(" ");
    let own = entry.links.iter().find(|link| link.rel.as_deref().is_none_or(|rel| rel == "alternate"));
    let link = own.or(entry.links.first()).map_or("", |link| link.href.as_str());
    let time = entry.published.or(entry.updated).and_then(|time| Timestamp::from_second(time.timestamp()).ok());
    let body = entry.content.and_then(|content| content.body).or(entry.summary.map(|summary| summary.content));
    let date = time.map(|time| time.to_string()).unwrap_or_default();
    let headers = [("Title", title.as_str()), ("Link", link), ("Date", &date)].into_iter();
    let headers: String =
        headers.filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}\n")).collect();
    Item {
        identity: [entry.id.as_str(), link, &title].into_iter().find(|text| !text.is_empty()).map(String::from),
        stem: Some(slug(&title)),
        extension: "txt",
        time,
        contents: Arc::new(format!("{headers}\n{}\n", body.unwrap_or_default().trim()).into_bytes()),
    }
}

/// JSON whose numbers keep their digits.
#[derive(Serialize)]
#[serde(untagged)]
enum Exact<'a> {
    Object(IndexMap<String, Exact<'a>>),
    Array(Vec<Exact<'a>>),
    Number(&'a RawValue),
    Other(Value),
}

impl<'a> Exact<'a> {
    fn of(raw: &'a RawValue) -> Result<Exact<'a>> {
        fn read<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T> {
            serde_json::from_str(raw.get()).map_err(senseless)
        }
        let member = |(key, raw)| Ok((key, Exact::of(raw)?));
        Ok(match raw.get().as_bytes() {
            [b'{', ..] => Exact::Object(read::<IndexMap<_, _>>(raw)?.into_iter().map(member).collect::<Result<_>>()?),
            [b'[', ..] => Exact::Array(read::<Vec<_>>(raw)?.into_iter().map(Exact::of).collect::<Result<_>>()?),
            [b'-' | b'0'..=b'9', ..] => Exact::Number(raw),
            _ => Exact::Other(read(raw)?),
        })
    }

    fn field(&self, path: &str) -> Option<&Exact<'a>> {
        let found = path
            .split('.')
            .try_fold(self, |json, key| if let Exact::Object(members) = json { members.get(key) } else { None });
        found.filter(|value| !matches!(value, Exact::Other(Value::Null)))
    }

    fn as_array(&self) -> Option<&[Exact<'a>]> {
        if let Exact::Array(items) = self { Some(items) } else { None }
    }
}

fn listed(json: &Exact, fields: &Fields) -> Result<Vec<Item>> {
    let only_list = || {
        let Exact::Object(members) = json else { return None };
        let mut lists = members.iter().filter(|(key, _)| *key != "errors").filter_map(|(_, value)| value.as_array());
        lists.next().filter(|_| lists.next().is_none())
    };
    let list = match &fields.items {
        Some(path) => json.field(path).and_then(Exact::as_array),
        None => json.as_array().or_else(only_list),
    };
    let list = list.ok_or_else(|| {
        Error::invalid("cannot tell where the reply has its list").hint("set items, such as items = \"data.posts\"")
    })?;
    let item = |element: &Exact| {
        let text = |path: &Option<String>| match element.field(path.as_deref()?)? {
            Exact::Other(Value::String(text)) => Some(text.clone()),
            value => serde_json::to_string(value).ok(),
        };
        Ok(Item {
            identity: text(&fields.id).or_else(|| text(&fields.name)),
            stem: text(&fields.name).or_else(|| text(&fields.id)).map(|name| slug(&name)),
            extension: "json",
            time: None,
            contents: Arc::new((serde_json::to_string_pretty(element).map_err(senseless)? + "\n").into_bytes()),
        })
    };
    list.iter().map(item).collect()
}
