"""What the words of a header say that a column holds."""

import re

AMOUNT = re.compile(
    r"price|salary|salaries|income|wage|cost|amount|amnt|revenue|sales|balance|turnover|profit"
    r"|budget|earning|population|mileage|odometer|volume|weight|height|length|pressure|distance"
    r"|duration|northing|easting|gehalt|einkommen|preis|betrag|umsatz"
    r"|\b(?:amt|pay|payment|inc|pop|gdp|value|worth|cap|assets?|debt|spend|spent|limit|fees?|rent"
    r"|tax|total|sum|count|size|bytes|area|views|usd|eur|gbp|km|miles|kg|age|years?|rank|ranking"
    r"|score|rating|percentile|dose|depth|level|temp|temperature)\b"
)
CATEGORY = re.compile(
    r"city|town|county|country|state|province|region|district|borough|neighbou?rhood|suburb|village"
    r"|location|place|station|airport|origin|destination|zip|postal|postcode|product|brand|category"
    r"|model|occupation|department|school|hospital|branch|store|company|species|variety|diagnos"
    r"|\b(?:item|sku|make|type|class|group|job|title|team|site|area|icd\d*|drug|plan|colou?r)\b"
)
MOMENT = re.compile(
    r"date|datum|timestamp|signup|\b(?:time|ts|dt|dob|day|when|since|until|at|on|sign up|start|end"
    r"|due|birth|birthday|born|expiry|expires|deadline|login|seen|sold|paid|sent|left|hire|visit"
    r"|opened|closed|created|updated|modified|joined|started|ended|hired|registered|registration"
    r"|enrolled|admitted|admission|discharged?|ordered|shipped|delivered|issued|approved|posted)\b"
)
DATE = re.compile(r"\b(?:date|datum|timestamp|datetime|dob|born|birthday)\b")
# Numbers under such a header are labels.
CODE = re.compile(r"\b(?:id|zip(?: ?code)?|post(?:al)? ?code|plz)$")


def words(name: str) -> str:
    """In lower case and parted by spaces, from snake_case, camelCase or anything else."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[\u0300-\u036f]", "", name))
    return " ".join(re.findall(r"[^\W_]+", parted.lower()))


def says(name: str, meaning: re.Pattern[str]) -> bool:
    return bool(meaning.search(words(name)))
