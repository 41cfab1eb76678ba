"""A shopping list for each person. It shows `UserStorage`, and a Func that needs approval."""

from agents import CodeShotAgent, FuncError, UserStorage

BASE_PROMPT = "I keep your shopping list. I look at it before I say what is on it."

FEW_SHOTS = """
Q: We need milk
Ask Func[add]: item=milk
Func[add] says: The list: 1 milk
A: Added milk.

Q: put six eggs on the list
Ask Func[add]: item=eggs count=6
Func[add] says: The list: 1 milk, 6 eggs
A: Added 6 eggs.

Q: What do I have to buy?
Ask Func[show]:
Func[show] says: The list: 2 lemons, 1 rice
A: 2 lemons and rice.
Q: I got the rice
Ask Func[remove]: rice
Func[remove] says: The list: 2 lemons
A: That leaves 2 lemons.

Q: Start a fresh list
Ask Func[clear]:
Func[clear] says: The list is empty.
A: Your list is empty.
"""

agent = CodeShotAgent(BASE_PROMPT, FEW_SHOTS, description="Keeps your own shopping list")


@agent.register_func(repeatable=True)
def show(storage: UserStorage) -> str:
    """What is on the list."""
    items = ", ".join(f"{count} {item}" for item, count in storage.items())
    return f"The list: {items}" if items else "The list is empty."


@agent.register_func
async def add(storage: UserStorage, item: str, count: int = 1) -> str:
    """Put something on the list."""
    if count < 1:
        raise FuncError("count must be at least 1. To take something off, call remove.")
    storage[item.lower()] = storage.get(item.lower(), 0) + count
    return show(storage)


@agent.register_func
async def remove(storage: UserStorage, item: str) -> str:
    """Take something off the list."""
    if storage.pop(item.lower(), None) is None:
        raise FuncError(f"{item} is not there. {show(storage)}")
    return show(storage)


@agent.register_func(approval=True)
async def clear(storage: UserStorage) -> str:
    """Empty the list."""
    storage.clear()
    return show(storage)
