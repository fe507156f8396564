"""All the mathematics: arrays in, arrays out."""
