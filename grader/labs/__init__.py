"""The built-in labs, a file each. They are written as an instructor's own would be."""
