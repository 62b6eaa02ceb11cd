"""functions.ts and model.ts, for the Python SDK."""

from functools import cache

from golem import Message, Provider


def add(a: float, b: float):
    """Add two numbers."""
    return a + b


def greet(name: str):
    """Greet somebody."""
    return f"Hello, {name}!"


def shout(text: str):
    """Put a text in capitals."""
    return text.upper()


def repeat(text: str, times: int = 2):
    """Repeat a text."""
    return text * times


def words(text: str):
    """Count the words in a text."""
    return len(text.split(" "))


def clamp(value: float, low: float, high: float):
    """Keep a number within bounds."""
    return min(max(value, low), high)


def swap(text: str, old: str, fresh: str):
    """Replace every occurrence of a text."""
    return text.replace(old, fresh)


def toggle(label: str, on: bool):
    """Describe a switch."""
    return f"{label} is {'on' if on else 'off'}"


def rectangle(width: float, height: float):
    """Measure a rectangle."""
    return {"area": width * height, "perimeter": 2 * (width + height)}


def ping():
    """Answer."""
    return "pong"


tools = [add, greet, shout, repeat, words, clamp, swap, toggle, rectangle, ping]


@cache
def vector_of(row):
    return [((row * 1536 + column) * 7_654_321 % 200_000_001 - 100_000_000) / 1e9 for column in range(1536)]


class Model(Provider):
    def chat(self, model, messages, tools=None):
        characters = sum(len(message.content) for message in messages)
        return Message(role="assistant", content=f"{len(messages)} messages, {characters} characters")

    def embed(self, model, texts):
        return [vector_of(int(text) % 64) for text in texts]
