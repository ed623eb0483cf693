"""What a study asks for and what a rig offers: schemas, loaders and shipped files."""
