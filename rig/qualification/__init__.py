"""What a qualification records, concludes, seals and shows."""
