//! PDF, office files, web pages, source code and gzip.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use plait_core::document::{Document, Format};
use plait_text::{ChunkOptions, chunk};
use proptest::prelude::*;

use crate::files::{assert_says, document, records};
use crate::samples::{PICTURE_PAGE, docx, gzip, pdf, pdf_of_streams, pptx, text_page, xlsx, zip};
use crate::support::{awkward_text, seeded};

/// The page, heading and text of each passage.
fn passages(document: &Document, tokens: usize) -> Vec<(usize, String, &str)> {
    let chunks = chunk(document, None, ChunkOptions { tokens, overlap: 0 }).into_iter();
    let page = |at| document.pages.partition_point(|&start| start <= at);
    chunks.map(|it| (page(it.bytes.start), it.heading, &document.text[it.bytes])).collect()
}

#[test]
fn a_scanned_page_is_reported_and_the_others_keep_their_numbers() {
    let file = pdf(&[&text_page("First page."), PICTURE_PAGE, "", &text_page("Last page.")], "");
    let record = records("a.pdf", file).remove(0).unwrap();
    assert!(record.warning.unwrap().starts_with("page 2 has no text"));
    let expected = [(1, String::new(), "First page."), (4, String::new(), "Last page.")];
    assert_eq!(passages(&record.document, 480), expected);
}

#[test]
fn glyphs_become_words_lines_and_paragraphs() {
    let page = "BT /F 10 Tf 72 720 Td [(Ker)40(ned)-300(words are hyphen-)] TJ 0 -12 Td (ated in AUTH-) Tj \
        0 -12 Td (417 and) Tj 0 -12 Td (wrap.) Tj 0 -30 Td 2 Tr (Outlined) Tj ET";
    let text = document("a.pdf", pdf(&[page], "")).unwrap().text;
    assert_eq!(text, "Kerned words are hyphenated in AUTH-417 and\nwrap.\n\nOutlined\n");
}

#[test]
fn right_to_left_text_comes_in_the_order_of_reading() {
    let seen = "BT /H 10 Tf 72 720 Td (.*$@ \\(@$\\) AB-41 @@* **$) Tj 0 -30 Td (The word *$@ stays.) Tj ET";
    let text = document("a.pdf", pdf(&[seen], "")).unwrap().text;
    assert_eq!(text, "בגג גאא AB-41 (בא) אבג.\n\nThe word אבג stays.\n");
}

#[test]
fn a_pdf_stream_that_unpacks_to_too_much_is_refused() {
    let mut packer = ZlibEncoder::new(Vec::new(), Compression::default());
    let mut megabyte = || {
        packer.write_all(&vec![b' '; 1 << 20]).and_then(|()| packer.flush()).unwrap();
        std::mem::take(packer.get_mut())
    };
    let stream = [megabyte(), megabyte().repeat(1100)].concat();
    let file = pdf_of_streams(&[&stream], "/Filter/FlateDecode", "");
    assert_says(&document("a.pdf", file).unwrap_err(), &["1024 MiB"]);
}

#[test]
fn large_type_is_a_heading_that_reaches_over_pages() {
    let first = "BT /F 24 Tf 72 720 Td (Manual) Tj /F 16 Tf 0 -40 Td (Care) Tj /F 12 Tf 0 -18 Td (Oil the chain.) Tj ET";
    let manual = document("a.pdf", pdf(&[first, &text_page("Then wipe it.")], "")).unwrap();
    assert_eq!(manual.title.as_deref(), Some("Manual"));
    let expected = [
        (1, "Care".to_owned(), "## Manual\n\n### Care\n\nOil the chain."),
        (2, "Care".to_owned(), "Then wipe it."),
    ];
    assert_eq!(passages(&manual, 480), expected);
}

#[test]
fn a_running_head_is_no_passage_of_its_own() {
    let text = "Chapter 2\n\n## Care\n\nOil the chain.";
    let page = Document { format: Format::Markdown, pages: vec![0], ..Document::new("a", text) };
    assert_eq!(passages(&page, 480), [(1, "Care".to_owned(), text)]);
}

#[test]
fn a_file_without_readable_text_says_why() {
    let whole = pdf(&[&text_page("Text")], "");
    let key = "0".repeat(64);
    let lock = format!("/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>");
    let deep = docx(&format!("{}{}", "<w:p>".repeat(2000), "</w:p>".repeat(2000)));
    for (name, bytes, reason) in [
        ("a.pdf", pdf(&[PICTURE_PAGE], ""), "OCR"),
        ("a.pdf", pdf(&[&text_page("Text")], &lock), "encrypted"),
        ("a.pdf", whole[..whole.len() / 2].to_vec(), "cut short"),
        ("a.docx", b"PK but no more".to_vec(), "damaged"),
        ("a.docx", docx("<w:p><pic:pic/></w:p>"), "OCR"),
        ("a.docx", deep, "nested more than 1024"),
        ("a.pptx", zip(&[]), "no document"),
        ("a.xlsx", vec![0xd0, 0xcf, 0x11, 0xe0, 0xa1], "encrypted"),
        ("a.md.gz", gzip("Some text")[..15].to_vec(), "damaged"),
        ("a.md.gz.gz", gzip(gzip("Text")), "unpack it"),
    ] {
        assert_says(&document(name, bytes).unwrap_err(), &[name, reason]);
    }
}

#[test]
fn an_office_file_that_unpacks_to_too_much_is_refused() {
    let mut file = docx("");
    let entry = file.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    file[entry + 24..][..4].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    assert_says(&document("a.docx", file).unwrap_err(), &["1024 MiB"]);
}

#[test]
fn a_word_file_keeps_headings_and_tables_but_no_deleted_text() {
    let run = |text: &str| format!("<w:r><w:t>{text}</w:t></w:r>");
    let row = |a, b| {
        format!("<w:tr><w:tc><w:p>{}</w:p></w:tc><w:tc><w:p>{}</w:p></w:tc></w:tr>", run(a), run(b))
    };
    let body = [
        format!(r#"<w:p><w:pPr><w:pStyle w:val="Kop1"/></w:pPr>{}</w:p>"#, run("Leave")),
        format!(
            "<w:p>{}<w:del>{}</w:del>{}</w:p>",
            run("# R&amp;D gets six"),
            run("ty"),
            run("teen")
        ),
        format!("<w:tbl>{}{}</w:tbl>", row("Kind", "Weeks"), row("a|b", "16")),
    ];
    let document = document("a.docx", docx(&body.concat())).unwrap();
    let table = "| Kind | Weeks |\n| --- | --- |\n| a\\|b | 16 |\n";
    assert_eq!(document.text, format!("# Leave\n\n\\# R&D gets sixteen\n\n{table}"));
    assert_eq!(document.title.unwrap(), "Leave");
}

#[test]
fn slides_come_in_the_order_of_the_show() {
    let deck =
        document("a.pptx", pptx(&[("Plan", "Grow."), ("", ""), ("Risks", "Rain.")])).unwrap();
    let expected = [(1, String::new(), "# Plan\n\nGrow."), (3, "Risks".into(), "# Risks\n\nRain.")];
    assert_eq!(passages(&deck, 480), expected);
}

#[test]
fn a_web_page_loses_its_navigation_and_scripts() {
    let page = "<title>Caf&eacute; guide</title><style>p{}</style><header>Logo<h1>Guide</h1></header>\
        <nav><ul><li>Home</ul></nav><script>if (a<b) x('<p>')</script><p>One <b>bo</b>ld\n word<p hidden>No\
        <h2>Steps<a class=headerlink>¶</a></h2><ul><li><p>Grind<li>Brew</ul><pre>\n# keep\n  this</pre>\
        <table><tr><th>Cup<th>ml<tr><td>Small<td>90</table><div class='x footer'>Imprint</div>";
    let document = document("a.html", page).unwrap();
    assert_eq!(document.title.unwrap(), "Café guide");
    assert_eq!(
        document.text,
        "# Guide\n\nOne bold word\n\n## Steps\n\n- Grind\n- Brew\n\n```\n# keep\n  this\n```\n\n\
         | Cup | ml |\n| --- | --- |\n| Small | 90 |\n"
    );
}

#[test]
fn a_web_page_may_name_its_main_part_and_its_encoding() {
    let page = b"<meta charset=iso-8859-1>Menu<div class=sidebar><main>Caf\xe9</main></div>Legal";
    assert_eq!(document("a.html", page).unwrap().text, "Café\n");
    let deep = format!("{}<script>no</script>Deep", "<div>".repeat(20_000));
    assert_eq!(document("a.html", deep).unwrap().text, "Deep\n");
}

#[test]
fn source_code_is_cut_at_definitions() {
    let body = |indent: &str| format!("{indent}total += step(1)\n\n").repeat(16);
    let (one, two) = (body("    "), body("        "));
    for (name, first, second, heading) in [
        (
            "a.py",
            format!("def load(a):\n{one}"),
            format!("class Store:\n    @cached\n    def get(self):\n{two}"),
            "class Store > def get",
        ),
        (
            "a.rs",
            format!("fn load() {{\n    fn inner() {{}}\n{one}}}\n\n"),
            format!("/// Gets.\n#[inline]\npub(crate) fn get(a: u8) {{\n{one}}}"),
            "pub(crate) fn get",
        ),
        (
            "a.c",
            format!("int load(void)\n{{\n{one}}}\n"),
            format!("/* Gets. */\nstatic char *get(int a) {{\n{one}}}"),
            "static char *get",
        ),
        (
            "a.go",
            format!("func load() {{\n{one}}}\n\n"),
            format!("func (s *Store) Get() {{\n{one}}}"),
            "func (s *Store) Get",
        ),
        (
            "a.ts",
            format!("function load() {{\n{one}}}\n\n"),
            format!("export const get = (a) => {{\n{one}}};"),
            "export const get",
        ),
    ] {
        let document = document(name, format!("{first}{second}")).unwrap();
        let found = passages(&document, 480);
        let texts: Vec<&str> = found.iter().map(|(.., text)| *text).collect();
        assert_eq!(texts, [first.trim(), second.trim()], "{name}");
        assert_eq!(found[1].1, heading);
    }
}

#[test]
fn a_cut_table_keeps_its_header_in_every_format() {
    let rows = |row: fn(usize) -> String| (0..200).map(row).collect::<String>();
    for (name, text) in [
        ("a.csv", format!("Part,Price\n{}", rows(|n| format!("bolt {n},{n}\n")))),
        (
            "a.html",
            format!("<table><tr><th>Part<th>Price{}", rows(|n| format!("<tr><td>bolt {n}<td>{n}"))),
        ),
        (
            "a.rst",
            format!("==== =====\nPart Price\n==== =====\n{}", rows(|n| format!("bolt {n}\n"))),
        ),
    ] {
        let document = document(name, text).unwrap();
        let found = passages(&document, 100);
        assert!(found.len() > 3, "{name}");
        for (_, heading, text) in &found[1..] {
            assert!(heading.contains("Part") && heading.contains("Price"), "{name}: {heading}");
            assert!(text.trim_start_matches("| ").starts_with("bolt"), "{name}: {text}");
        }
    }
}

#[test]
fn gzip_changes_nothing() {
    for (name, bytes) in [
        ("a.md", b"---\nallow: [x]\n---\n# Title".to_vec()),
        ("a.csv", b"id;text\n1;One".to_vec()),
        ("a.pdf", pdf(&[&text_page("Text")], "")),
    ] {
        let packed = document(&format!("{name}.gz"), gzip(&bytes)).unwrap();
        assert_eq!(packed, document(name, bytes).unwrap());
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_damage_gets_past_the_reader(place: prop::sample::Index, byte: u8) {
        for (name, mut bytes) in [
            ("a.pdf", pdf(&[&text_page("Text")], "")),
            ("a.docx", docx("<w:p><w:t>Text</w:t></w:p>")),
            ("a.xlsx", xlsx(&[("Sheet", &[("A1", "Text")])])),
        ] {
            *place.get_mut(&mut bytes) = byte;
            match document(name, bytes) {
                Ok(document) => prop_assert!(document.text.trim().len() < 20),
                Err(error) => prop_assert!(error.to_string().contains(name)),
            }
        }
    }

    #[test]
    fn pages_and_definitions_lose_no_text(text in awkward_text(), pages in prop::collection::vec(0..400_usize, 0..5)) {
        let document = Document { format: Format::Code, pages, ..Document::new("a", &text) };
        let kept: String = passages(&document, 20).into_iter().map(|(.., text)| text).collect();
        prop_assert_eq!(kept.replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
    }
}
