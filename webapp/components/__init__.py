"""HTML for the parts of the pages."""
