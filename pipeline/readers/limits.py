"""How much a file may hold. docs/documents.md gives the same numbers."""

from ..errors import InputError

DOCUMENT_CHARACTERS = 2_000_000
# A longest document fits on a line even with every character escaped as \uXXXX.
LINE_CHARACTERS = 16_000_000
HTML_CHARACTERS = 16_000_000
HTML_TAGS = 500_000
TEXT_PIECES = 1_000_000
WORD_XML_BYTES = 64_000_000
JSON_CHARACTERS = 64_000_000
SHEET_ROWS = 1_048_576
NESTING = 100
HTML_NESTING = 250
PDF_PAGES = 5_000
PDF_PAGE_CHARACTERS = 100_000
# An archive may always grow to FREE_BYTES, and past that to EXPANSION times its own size.
FREE_BYTES = 32_000_000
EXPANSION = 100


def check_document(characters: int) -> None:
    if characters > DOCUMENT_CHARACTERS:
        raise InputError(
            f"the document has more than {DOCUMENT_CHARACTERS:,} characters. Split it into smaller ones."
        )


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_BYTES, EXPANSION * packed):
        raise InputError(
            f"it unpacks to more than {EXPANSION} times its size. "
            "If it is sound, give its text as an uncompressed file."
        )
