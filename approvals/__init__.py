"""Operations and what people decide about them. Knows agents and tools by snapshot."""
