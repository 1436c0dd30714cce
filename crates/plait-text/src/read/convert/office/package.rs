//! The container of an office file: a zip archive of XML parts that link to each other.

use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use zip::ZipArchive;

use crate::read::convert::MAX_FILE_BYTES;
use crate::read::decode::read_bytes;
use crate::read::error::Problem;

/// How the container starts that Office wraps an encrypted file in, and used before 2007.
const COMPOUND_FILE: [u8; 4] = [0xd0, 0xcf, 0x11, 0xe0];
const MAX_DEPTH: usize = 1024;

pub(in crate::read) struct Package {
    archive: ZipArchive<Cursor<Vec<u8>>>,
    /// How many more bytes may be parsed. A file may link to one part any number of times.
    allowance: u64,
}

/// A link from one part to another.
pub(super) struct Link {
    pub id: String,
    /// The last word of its type, such as `styles`.
    pub kind: String,
    pub part: String,
}

/// A step through a part. Names are without their namespace.
pub(super) enum Node<'a> {
    Open(&'a str, &'a BytesStart<'a>),
    Close(&'a str),
    Text(&'a str),
}

impl Package {
    /// Refuses a file whose XML unpacks to too much, whatever sizes it declares.
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let bytes = read_bytes(path, MAX_FILE_BYTES)?;
        if bytes.starts_with(&COMPOUND_FILE) {
            return Err(Problem::EncryptedOrOld);
        }
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
        let mut left = MAX_FILE_BYTES;
        for index in 0..archive.len() {
            let is_picture = |name: &str| name.contains("/media/") && !name.ends_with(".xml");
            if archive
                .name_for_index(index)
                .is_some_and(|name| name.is_ok_and(|it| is_picture(&it)))
            {
                continue;
            }
            let part = archive.by_index(index).map_err(Problem::damaged)?;
            let size = match part.size() {
                declared if declared > left => declared,
                _ => {
                    io::copy(&mut part.take(left + 1), &mut io::sink()).map_err(Problem::damaged)?
                }
            };
            left = left.checked_sub(size).ok_or(Problem::TooLarge(MAX_FILE_BYTES))?;
        }
        Ok(Self { archive, allowance: MAX_FILE_BYTES })
    }

    pub fn into_bytes(self) -> Cursor<Vec<u8>> {
        let mut bytes = self.archive.into_inner();
        bytes.set_position(0);
        bytes
    }

    pub(super) fn main_part(&mut self) -> Result<String, Problem> {
        let main = self.links("")?.into_iter().find(|link| link.kind == "officeDocument");
        main.map(|link| link.part).ok_or_else(|| Problem::damaged("it holds no document"))
    }

    /// The links from `part`, or from the package itself if that is empty.
    pub(super) fn links(&mut self, part: &str) -> Result<Vec<Link>, Problem> {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let list = format!("{folder}_rels/{name}.rels");
        let mut links = Vec::new();
        if self.archive.index_for_name(&list).is_some() {
            self.walk(&list, |node| {
                if let Node::Open("Relationship", element) = node {
                    let [id, kind, target] = ["Id", "Type", "Target"]
                        .map(|name| attribute(element, name).unwrap_or_default());
                    let kind = kind.rsplit('/').next().unwrap_or_default().to_owned();
                    links.push(Link { id, kind, part: resolve(folder, &target) });
                }
            })?;
        }
        Ok(links)
    }

    pub(super) fn walk(
        &mut self,
        part: &str,
        mut visit: impl FnMut(Node<'_>),
    ) -> Result<(), Problem> {
        let damaged = |cause: &dyn std::fmt::Display| Problem::damaged(format!("{part}: {cause}"));
        let file = self.archive.by_name(part).map_err(|error| damaged(&error))?;
        self.allowance =
            self.allowance.checked_sub(file.size()).ok_or(Problem::TooLarge(MAX_FILE_BYTES))?;
        let size = file.size();
        let mut reader = Reader::from_reader(BufReader::new(file.take(size)));
        reader.config_mut().expand_empty_elements = true;
        let (mut buffer, mut depth) = (Vec::new(), 0_usize);
        loop {
            buffer.clear();
            match reader.read_event_into(&mut buffer).map_err(|error| damaged(&error))? {
                Event::Start(_) if depth == MAX_DEPTH => return Err(Problem::TooDeep(MAX_DEPTH)),
                Event::Start(element) => {
                    depth += 1;
                    visit(Node::Open(element.local_name().into_inner(), &element));
                }
                Event::End(element) => {
                    depth = depth.saturating_sub(1);
                    visit(Node::Close(element.local_name().into_inner()));
                }
                Event::Text(text) => visit(Node::Text(&text)),
                Event::CData(text) => visit(Node::Text(&text)),
                Event::GeneralRef(name) => match name.resolve_char_ref() {
                    Ok(Some(c)) => visit(Node::Text(c.encode_utf8(&mut [0; 4]))),
                    _ => visit(Node::Text(resolve_xml_entity(&name).unwrap_or_default())),
                },
                Event::Eof if depth > 0 => return Err(damaged(&"it is cut short")),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }
}

pub(super) fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let found =
        element.attributes().flatten().find(|it| it.key.local_name().into_inner() == name)?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// The part that `target` names, seen from `folder`.
fn resolve(folder: &str, target: &str) -> String {
    let base = if target.starts_with('/') { "" } else { folder };
    let mut steps = Vec::new();
    for step in base.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}
