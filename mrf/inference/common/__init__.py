"""What several methods share: the front door, watching, stopping, and chains of draws."""
