"""What the tests share: models, files, and ways to run them."""
