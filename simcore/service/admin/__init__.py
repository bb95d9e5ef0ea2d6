"""What the operator works with: measures, the kill switch, health, and backups."""
