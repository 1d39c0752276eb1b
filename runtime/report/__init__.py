"""A job for people who do not run unitledger: an HTML page, and a workbook."""
