"""What a day of 40 writes costs its approver."""
