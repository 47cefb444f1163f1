"""Everything that Lightbox does, apart from its tables and its pages."""
