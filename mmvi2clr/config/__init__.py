"""Making sure that a setting takes effect or is refused."""
