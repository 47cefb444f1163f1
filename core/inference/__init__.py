"""From a film to each model's prediction and their joint reading."""
