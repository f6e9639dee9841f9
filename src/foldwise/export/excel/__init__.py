"""A model as a workbook whose formulas score the rows that are pasted in."""
