//! Cutting SMT-LIB text into parentheses and words, and naming lines in errors.

use std::fmt;

use super::PropertyError;

/// A message shows at most this many characters of a word.
const QUOTE_LIMIT: usize = 40;

/// The bytes that end a word.
const DELIMITERS: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] =
            byte.is_ascii_whitespace() || matches!(byte, b'(' | b')' | b';' | b'"' | b'|' | b'[');
        byte += 1;
    }
    table
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Open,
    Close,
    /// A symbol, a numeral, or a string with its quotation marks.
    Word(&'a str),
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&quoted(match self {
            Self::Open => "(",
            Self::Close => ")",
            Self::Word(word) => word,
        }))
    }
}

/// An offset into the text. Lines are counted only when there is an error to report.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place(usize);

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    cursor: usize,
    token_start: Place,
    command_start: Place,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        Self { text, cursor: 0, token_start: Place(0), command_start: Place(0) }
    }

    /// Reads the opening parenthesis of the next command. False at the end of the text.
    pub fn begin_command(&mut self) -> Result<bool, PropertyError> {
        if self.skip_blanks().is_none() {
            return Ok(false);
        }
        self.command_start = Place(self.cursor);
        match self.token()? {
            Token::Open => Ok(true),
            Token::Close => Err(self.error("this `)` closes nothing")),
            word => Err(self.error(format!("expected `(` or a `;` comment, found {word}"))),
        }
    }

    /// The next token of the current command.
    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>, PropertyError> {
        let Some(first) = self.skip_blanks() else { return Err(self.truncated()) };
        let start = self.cursor;
        self.token_start = Place(start);
        self.cursor += 1;
        Ok(match first {
            b'(' => Token::Open,
            b')' => Token::Close,
            b'"' | b'|' => Token::Word(self.enclosed(first)?),
            _ => {
                self.skip_until(|byte| DELIMITERS[usize::from(byte)]);
                // A word that the end cuts short must not be reported as an unknown one.
                if self.cursor == self.text.len() && start != self.command_start.0 {
                    return Err(self.truncated());
                }
                Token::Word(&self.text[start..self.cursor])
            }
        })
    }

    /// Reads a word, which the grammar knows as `role`.
    #[inline(always)]
    pub fn word(&mut self, role: &str) -> Result<&'a str, PropertyError> {
        match self.token()? {
            Token::Word(word) => Ok(word),
            found => Err(self.error(format!("expected {role}, found {found}"))),
        }
    }

    /// Reads up to the next delimiter, which gives nothing unless an unquoted word comes next.
    #[inline(always)]
    pub fn plain_word(&mut self) -> &'a str {
        self.skip_blanks();
        let start = self.cursor;
        self.token_start = Place(start);
        self.skip_until(|byte| DELIMITERS[usize::from(byte)]);
        &self.text[start..self.cursor]
    }

    pub fn expect(&mut self, wanted: Token) -> Result<(), PropertyError> {
        match self.token()? {
            found if found == wanted => Ok(()),
            found => Err(self.error(format!("expected {wanted}, found {found}"))),
        }
    }

    /// Reads a list such as `[1, 2]`, if one comes next, and hands each entry to `take`.
    #[inline(always)]
    pub fn list(&mut self, mut take: impl FnMut(usize)) -> Result<bool, PropertyError> {
        if !self.skip_byte(b'[') {
            return Ok(false);
        }
        let mut is_first = true;
        while !self.skip_byte(b']') {
            let is_separated = std::mem::take(&mut is_first) || self.skip_byte(b',');
            self.skip_blanks().ok_or_else(|| self.truncated())?;
            let start = self.cursor;
            self.skip_until(|byte| !byte.is_ascii_digit());
            match self.text[start..self.cursor].parse() {
                Ok(entry) if is_separated => take(entry),
                _ => return Err(self.error("expected whole numbers from 0 in a list like `[1,2]`")),
            }
        }
        Ok(true)
    }

    /// Moves past `byte` if it is the next after any blanks.
    #[inline(always)]
    pub fn skip_byte(&mut self, byte: u8) -> bool {
        let found = self.skip_blanks() == Some(byte);
        self.cursor += usize::from(found);
        found
    }

    /// Passes over the rest of the current command.
    pub fn skip_arguments(&mut self) -> Result<(), PropertyError> {
        let mut open = 1usize;
        while open > 0 {
            match self.token()? {
                Token::Open => open += 1,
                Token::Close => open -= 1,
                Token::Word(_) => {}
            }
        }
        Ok(())
    }

    /// Where the latest token starts.
    pub fn place(&self) -> Place {
        self.token_start
    }

    /// An error on the line of the latest token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> PropertyError {
        self.error_at(self.token_start, message)
    }

    #[cold]
    pub fn error_at(&self, place: Place, message: impl Into<String>) -> PropertyError {
        let before = &self.text[..place.0];
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        PropertyError { line: breaks + 1, message: message.into() }
    }

    #[cold]
    fn truncated(&self) -> PropertyError {
        let message = "the file ends inside this command; it is truncated or lacks a `)`";
        self.error_at(self.command_start, message)
    }

    /// The string or `|symbol|` whose opening `mark` has been read. `|x|` is the same symbol as `x`.
    fn enclosed(&mut self, mark: u8) -> Result<&'a str, PropertyError> {
        let start = self.cursor;
        self.skip_until(|byte| byte == mark);
        if self.cursor == self.text.len() {
            return Err(self.error(format!("the file ends before the closing `{}`", mark as char)));
        }
        let marks = usize::from(mark == b'"');
        let word = &self.text[start - marks..self.cursor + marks];
        self.cursor += 1;
        Ok(word)
    }

    /// Moves past white space and comments, and returns the byte that follows them.
    #[inline(always)]
    fn skip_blanks(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.cursor)? {
                b';' => self.skip_until(|byte| matches!(byte, b'\n' | b'\r')),
                byte if byte.is_ascii_whitespace() => self.cursor += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn skip_until(&mut self, stop: impl Fn(u8) -> bool) {
        let rest = &self.text.as_bytes()[self.cursor..];
        self.cursor += rest.iter().position(|&byte| stop(byte)).unwrap_or(rest.len());
    }
}

/// The entry of `table` that is called `word`, in any letter case.
#[inline(always)]
pub fn keyword<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|entry| entry.1)
}

/// `word` as a message shows it: short, and with invisible characters spelled out.
pub fn quoted(word: &str) -> String {
    let shown: String = word.chars().take(QUOTE_LIMIT).collect();
    let rest = if shown.len() < word.len() { "..." } else { "" };
    format!("`{}{rest}`", shown.escape_debug())
}
