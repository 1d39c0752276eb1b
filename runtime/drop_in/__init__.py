"""The drop-in manager: replies from any system in, a table and its provenance out."""
