"""The starter notebooks. In an installation this folder is `grader.templates`."""
