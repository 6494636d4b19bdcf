"""What changes while nobody edits anything: the model behind its name, and what users ask."""
