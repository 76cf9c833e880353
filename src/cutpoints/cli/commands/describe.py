"""`cutpoints describe`."""

import cutpoints as cp
from cutpoints.cli import inputs, outputs
from cutpoints.cli.options import Reading, Saving


def describe(
    file: str, /, *, json: bool = False, save: Saving = None, reading: Reading = Reading()
) -> None:
    """List a file's columns, scales and suspected missing codes, and how it was read.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    json
        Print one JSON object.
    """
    document = outputs.document(save, file)
    description = cp.describe(inputs.read(file, reading, notes=False))
    outputs.save(document, description)
    if json:
        from cutpoints.cli.as_json import print_json

        rows, assumed = description.rows, description.reading
        print_json({"rows": rows, "columns": description.tidy(), "reading": assumed})
    else:
        print(description)
