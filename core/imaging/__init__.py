"""From a file's bytes to a film, and from a film to what models and people see."""
