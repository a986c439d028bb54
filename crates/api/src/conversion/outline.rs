//! JSON that is opened only along a few paths. Everything else stays the text that it was.

use std::borrow::Cow;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Value};

const USUAL_FIELDS: usize = 8;

pub(super) enum Outline<'a> {
    Text(Cow<'a, str>),
    /// With the text that it was read from. A key that is borrowed needs no escape.
    Fields(Vec<(Cow<'a, str>, Outline<'a>)>, &'a str),
    Items(Vec<Outline<'a>>),
}

#[derive(Clone, Copy)]
pub(super) enum Opening {
    Shut,
    /// An object, of which these fields are opened in turn.
    Object(&'static [(&'static str, Opening)]),
    List(&'static Opening),
}

impl<'a> Outline<'a> {
    /// `None` if it is not JSON. A part of another type than its opening stays shut.
    pub fn parse(text: &'a str, opening: Opening) -> Option<Self> {
        let mut reader = Reader(text);
        reader.outline(opening).filter(|_| reader.rest().is_empty())
    }

    pub fn get(&mut self, key: &str) -> Option<&mut Self> {
        self.fields()?.iter_mut().find(|(own, _)| own == key).map(|(_, field)| field)
    }

    /// Of a field that is shut.
    pub fn text_of(&mut self, key: &str) -> Option<&str> {
        if let Self::Text(text) = self.get(key)? { Some(text) } else { None }
    }

    pub fn read<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        serde_json::from_str(self.text_of(key)?).ok()
    }

    /// Removes a field that is shut.
    pub fn take(&mut self, key: &str) -> Option<Cow<'a, str>> {
        let fields = self.fields()?;
        let at = fields.iter().position(|(own, _)| own == key)?;
        if let Self::Text(text) = fields.remove(at).1 { Some(text) } else { None }
    }

    pub fn put(&mut self, key: impl Into<Cow<'a, str>>, json: String) {
        let key = key.into();
        if let Some(fields) = self.fields() {
            fields.retain(|(own, _)| *own != key);
            fields.push((key, Self::Text(json.into())));
        }
    }

    /// Those of the list at this path, if there is one.
    pub fn items_at(&mut self, path: &[&str]) -> &mut [Self] {
        match path.iter().try_fold(self, |outline, key| outline.get(key)) {
            Some(Self::Items(items)) => items,
            _ => &mut [],
        }
    }

    pub fn write(&self, json: &mut String) {
        match self {
            Self::Text(text) => json.push_str(text),
            Self::Fields(fields, _) => {
                json.push('{');
                for (at, (key, field)) in fields.iter().enumerate() {
                    json.push_str(if at == 0 { "" } else { "," });
                    match key {
                        Cow::Borrowed(key) => json.extend(["\"", key, "\""]),
                        Cow::Owned(key) => json.push_str(&Value::from(key.as_str()).to_string()),
                    }
                    json.push(':');
                    field.write(json);
                }
                json.push('}');
            }
            Self::Items(items) => {
                json.push('[');
                for (at, item) in items.iter().enumerate() {
                    json.push_str(if at == 0 { "" } else { "," });
                    item.write(json);
                }
                json.push(']');
            }
        }
    }

    fn fields(&mut self) -> Option<&mut Vec<(Cow<'a, str>, Self)>> {
        if let Self::Fields(fields, _) = self { Some(fields) } else { None }
    }
}

/// Has serde_json pass over each part that stays shut. As a `RawValue`, it would be scanned twice.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn outline(&mut self, opening: Opening) -> Option<Outline<'a>> {
        let start = self.rest();
        match opening {
            Opening::Object(inner) if self.eat('{') => {
                let fields = self.until('}', |reader| reader.field(inner))?;
                Some(Outline::Fields(fields, &start[..start.len() - self.0.len()]))
            }
            Opening::List(item) if self.eat('[') => self.until(']', |reader| reader.outline(*item)).map(Outline::Items),
            _ => self.value().map(|text| Outline::Text(text.into())),
        }
    }

    fn field(&mut self, inner: &[(&str, Opening)]) -> Option<(Cow<'a, str>, Outline<'a>)> {
        let quoted = self.value()?;
        let key = match quoted.contains('\\') {
            true => Cow::Owned(serde_json::from_str(quoted).ok()?),
            false => Cow::Borrowed(quoted.strip_prefix('"')?.strip_suffix('"')?),
        };
        let opening = inner.iter().find(|(name, _)| *name == key).map_or(Opening::Shut, |(_, opening)| *opening);
        self.eat(':').then(|| self.outline(opening))?.map(|field| (key, field))
    }

    fn until<T>(&mut self, end: char, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut all = Vec::new();
        while !self.eat(end) {
            let item = (all.is_empty() || self.eat(',')).then(|| read(self))??;
            all.reserve(if all.is_empty() { USUAL_FIELDS } else { 0 });
            all.push(item);
        }
        Some(all)
    }

    fn value(&mut self) -> Option<&'a str> {
        let mut values = Deserializer::from_str(self.rest()).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (value, rest) = self.0.split_at_checked(values.byte_offset())?;
        self.0 = rest;
        Some(value)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn rest(&mut self) -> &'a str {
        self.0 = self.0.trim_start_matches([' ', '\t', '\n', '\r']);
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_just_what_is_json_and_writes_the_same_meaning() {
        const OPENING: Opening =
            Opening::Object(&[("a", Opening::List(&Opening::Object(&[]))), ("b", Opening::List(&Opening::Shut))]);
        let whole = r#" { "\u0061" : [ {"é\"":1e3,"y":null} , 2, {} ] ,"b":{"c":[true]},"d":"}"} "#;
        let ends = || whole.char_indices().map(|(at, _)| at).chain([whole.len()]);
        for text in ends().flat_map(|from| {
            ends().filter(move |to| *to >= from).map(move |to| [&whole[..from], &whole[to..]].concat())
        }) {
            let written = Outline::parse(&text, OPENING).map(|outline| {
                let mut json = String::new();
                outline.write(&mut json);
                serde_json::from_str::<Value>(&json).unwrap()
            });
            assert_eq!(written, serde_json::from_str(&text).ok(), "{text}");
        }
    }
}
