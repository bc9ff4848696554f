//! Hands tokens to serde. Each method calls only one of its visitor's, so that the others are never compiled.

use std::borrow::Cow;

use serde::de::value::U64Deserializer;
use serde::de::{DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess, VariantAccess, Visitor};
use serde_json::{Error, Result};

use super::tokens::{Number, Tokens};

type Names = &'static [&'static str];

macro_rules! read_as {
    ($target:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Tokens<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.peek() {
            Some(b'{') => self.deserialize_map(visitor),
            Some(b'[') => self.deserialize_seq(visitor),
            Some(b'"') => self.deserialize_str(visitor),
            Some(b't' | b'f') => self.deserialize_bool(visitor),
            Some(b'n') => self.deserialize_unit(visitor),
            Some(b'0'..=b'9' | b'-') => self.deserialize_i64(visitor),
            _ => Err(self.expected("a value")),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.boolean()?)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.number()? {
            Number::Unsigned(value) => visitor.visit_u64(value),
            Number::Negative(value) => visitor.visit_i64(value),
            Number::Real(value) => visitor.visit_f64(value),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.real()?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(&self.string()?)
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.expect("null")?;
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.take("null") { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.open("[")?;
        let value = visitor.visit_seq(&mut *self)?;
        self.close("]").map(|()| value)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.open("{")?;
        let value = visitor.visit_map(&mut *self)?;
        self.close("}").map(|()| value)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, names: Names, visitor: V) -> Result<V::Value> {
        self.open("{")?;
        visitor.visit_map(Fields { tokens: self, names, key: Cow::Borrowed(""), likely: 0 })
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: Names, visitor: V) -> Result<V::Value> {
        visitor.visit_enum(Variant::read(self, names)?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    read_as!(deserialize_i64: deserialize_i8 deserialize_i16 deserialize_i32);
    read_as!(deserialize_i64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    read_as!(deserialize_f64: deserialize_f32);
    read_as!(deserialize_str: deserialize_char deserialize_string deserialize_identifier);
    read_as!(deserialize_seq: deserialize_bytes deserialize_byte_buf);
    read_as!(deserialize_any: deserialize_ignored_any);
}

impl<'de> SeqAccess<'de> for Tokens<'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.has_item()? { seed.deserialize(self).map(Some) } else { Ok(None) }
    }
}

impl<'de> MapAccess<'de> for Tokens<'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.in_key = true;
        let key = self.next_element_seed(seed);
        self.in_key = false;
        key
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.expect(":")?;
        seed.deserialize(self)
    }
}

/// Tells a struct its fields by number, so that it needs no code to compare names. An alias would shift the numbers.
struct Fields<'a, 'de> {
    tokens: &'a mut Tokens<'de>,
    names: Names,
    key: Cow<'de, str>,
    /// Fields mostly come in order.
    likely: usize,
}

impl Fields<'_, '_> {
    /// Passes a key and its colon, or the closing brace. An unknown field has the number after the last.
    #[inline(never)]
    fn next(&mut self) -> Result<Option<u32>> {
        if !self.tokens.has_item()? {
            return self.tokens.close("}").map(|()| None);
        }
        self.key = self.tokens.string()?;
        self.tokens.expect(":")?;
        let mut indices = (self.likely..self.names.len()).chain(0..self.likely);
        let known = indices.find(|&index| self.names[index] == self.key);
        self.likely = known.map_or(self.likely, |index| index + 1);
        Ok(Some(known.unwrap_or(self.names.len()) as u32))
    }
}

impl<'de> MapAccess<'de> for Fields<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(index) = self.next()? else { return Ok(None) };
        by_number(seed, index).map(Some).map_err(|_| Error::unknown_field(&self.key, self.names))
    }

    #[inline(never)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.tokens)
    }
}

fn by_number<'de, S: DeserializeSeed<'de>>(seed: S, index: u32) -> Result<S::Value> {
    seed.deserialize(U64Deserializer::new(index.into()))
}

/// `"Name"`, or `{"Name": content}`.
struct Variant<'a, 'de> {
    tokens: &'a mut Tokens<'de>,
    index: u32,
    has_content: bool,
}

impl<'a, 'de> Variant<'a, 'de> {
    #[inline(never)]
    fn read(tokens: &'a mut Tokens<'de>, names: Names) -> Result<Self> {
        let has_content = tokens.peek() == Some(b'{');
        if has_content {
            tokens.open("{")?;
        }
        let name = tokens.string()?;
        let index =
            names.iter().position(|known| *known == name).ok_or_else(|| Error::unknown_variant(&name, names))?;
        Ok(Self { tokens, index: index as u32, has_content })
    }

    fn content<T>(self, read: impl FnOnce(&mut Tokens<'de>) -> Result<T>) -> Result<T> {
        if !self.has_content {
            return Err(self.tokens.expected("an object"));
        }
        self.tokens.expect(":")?;
        let value = read(self.tokens)?;
        self.tokens.close("}").map(|()| value)
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((by_number(seed, self.index)?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = Error;

    #[inline(never)]
    fn unit_variant(self) -> Result<()> {
        if self.has_content { Err(self.tokens.expected("a name alone")) } else { Ok(()) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.content(|tokens| seed.deserialize(tokens))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.content(|tokens| tokens.deserialize_seq(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(self, names: Names, visitor: V) -> Result<V::Value> {
        self.content(|tokens| tokens.deserialize_struct("", names, visitor))
    }
}
