def total(lines: list[tuple[int, int]]) -> int:
    return sum(price * count for price, count in lines)
