//! Short lists of words, written as one string with spaces between them.

pub(crate) fn is_in(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|known| known == word.as_bytes())
}
