"""Running a private copy of a model, with masks on its edges."""
