"""Small PDF and DOCX files, made on the spot."""

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls


def write_pdf(path, pages, *, locked=False):
    """One page for each text, a line for each of its lines. `locked` demands an unknown password."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for page in pages:
        lines = " ".join(f"<{line.encode('cp1252').hex()}> Tj T*" for line in page.splitlines())
        stream = f"BT /F1 10 Tf 12 TL 40 750 Td {lines} ET"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            " /Resources << /Font << /F1 3 0 R >> >> >>"
        )
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body = bytearray(b"%PDF-1.4\n")
    xref = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        xref += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n".encode()
    key = "ab" * 32
    lock = f"/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {lock if locked else ''} >>\n"
    path.write_bytes(body + f"{xref}{trailer}startxref\n{len(body)}\n%%EOF\n".encode())
    return path


def write_docx(path, *blocks, header=None, footer=None):
    """A block is a paragraph's text, a table's rows, or WordprocessingML that starts with `<`."""
    document = docx.Document()
    section = document.sections[0]
    for block in blocks:
        if isinstance(block, list):
            table = document.add_table(len(block), len(block[0]))
            for row, texts in zip(table.rows, block, strict=True):
                for cell, text in zip(row.cells, texts, strict=True):
                    cell.text = text
        elif block.startswith("<"):
            for element in parse_xml(f"<w:body {nsdecls('w')}>{block}</w:body>"):
                document.element.body[-1].addprevious(element)
        else:
            document.add_paragraph(block)
    for part, text in (section.header, header), (section.footer, footer):
        if text:
            part.paragraphs[0].text = text
    document.save(path)
    return path
