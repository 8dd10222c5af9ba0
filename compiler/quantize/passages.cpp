#include "compiler/quantize/passages.h"

namespace hardwire {

// A model's paragraphs are not wrapped, so these lines are joined.
const char* const kBalancingPassage =
    "The town grew up around a ford, where the old salt road crossed the river. By 1840 it had two mills, a tannery "
    "and about 3,200 inhabitants, most of whom worked on the land. The railway, which arrived thirty years later, "
    "passed five miles to the north, and trade slowly followed it. Today the main employers are the hospital and a "
    "firm that makes pumps.\n\n"
    "\"Did you remember to feed the cat?\" asked her brother. She had not. The little girl put down her book, ran to "
    "the kitchen and found the bowl empty. \"I am sorry,\" she said, and the cat looked at her as if it had heard that "
    "before.\n\n"
    "Question: A tank holds 240 litres and loses 15% of its contents every hour. How much is left after two hours?\n"
    "Answer: After one hour, 240 * 0.85 = 204 litres remain. After the second, 204 * 0.85 = 173.4 litres.\n\n"
    "Vaccines work by showing the immune system a harmless part of a virus or bacterium, so that it can respond "
    "quickly to a later infection. Protection is not always permanent, however, and some require a booster.\n\n"
    "```python\ndef count_words(path):\n    counts = {}\n    with open(path) as file:\n        for line in file:\n"
    "            for word in line.lower().split():\n                counts[word] = counts.get(word, 0) + 1\n"
    "    return counts\n```\n\n"
    "The album was recorded in six weeks and released in March 1997. Critics praised its production but were divided "
    "over the lyrics; it reached number 14 in the national chart, and the band split up during the following tour.\n\n"
    "To make the soup, you will need:\n- 2 onions, finely chopped\n- 500 g of red lentils\n- salt and pepper\n\n"
    "Fry the onions gently, add the lentils with plenty of water, and simmer for twenty minutes.\n\n"
    "La bibliothèque est fermée le dimanche. Der Zug nach Hamburg fährt um acht Uhr ab.\n\n"
    "The court ruled on Tuesday that the company had broken competition law, and ordered it to pay $4.5 million. A "
    "spokesman said that it would appeal, adding that prices had fallen in each of the last three years. Shares closed "
    "slightly lower, although analysts had widely expected the decision.\n";

const char* const kCheckingPassage =
    "Once upon a time, a boy lived with his grandmother at the edge of a forest. Every morning he carried water from "
    "the well, and every evening she told him a story. One day he found a small bird with a broken wing. \"We can help "
    "it,\" said his grandmother, \"but when it is strong again, you must let it go.\"\n\n"
    "Glaciers form where more snow falls in winter than melts in summer. Over several decades the lower layers are "
    "pressed into ice, which begins to flow downhill under its own weight. As it moves, it plucks rocks from the "
    "valley floor and grinds them into a fine powder that turns the lakes below a milky green. Since the middle of the "
    "19th century, most mountain glaciers have retreated, and many of the smaller ones have disappeared.\n\n"
    "User: What is the difference between a stack and a queue?\n"
    "Assistant: Both hold a sequence of items. A stack returns the item that was added last, like a pile of plates, "
    "whereas a queue returns the one that has waited longest, like a line at a shop.\n\n"
    "```c\nint largest(const int *values, int count) {\n    int best = values[0];\n"
    "    for (int i = 1; i < count; i++) {\n        if (values[i] > best) best = values[i];\n    }\n"
    "    return best;\n}\n```\n\n"
    "The second half began badly for the visitors, who conceded twice in ten minutes and had a defender sent off. They "
    "finished the season in ninth place with 47 points, their worst result since 2004, and the manager resigned a week "
    "after the final match.\n\n"
    "Dear customer,\n\nThank you for your order of 12 June. Unfortunately one of the items is out of stock, and we do "
    "not expect more until the end of the month. Please let us know whether you would prefer to wait or to receive a "
    "full refund.\n\n"
    "If a train covers 180 km in 1.5 hours, its average speed is 180 / 1.5 = 120 km/h. At that rate, a journey of 300 "
    "km would take two and a half hours.\n\n"
    "When a central bank raises interest rates, borrowing becomes more expensive, so households and businesses tend to "
    "spend less. This usually brings inflation down, but the effect can take more than a year to appear, and "
    "economists disagree about how large it is.\n";

std::span<const char* const> openings() {
  static constexpr const char* kOpenings[] = {"The battle began on the morning of 14 October, when",
                                              "import numpy as np\n\ndef",
                                              "\"I never said that,\" she replied, and",
                                              "Abstract. We study the effect of",
                                              "The actress, who was born on 3 May 1961, is",
                                              "How do I convert a string to",
                                              "Police said on Friday that",
                                              "The species is found in",
                                              "#include <stdio.h>\n\nint main(",
                                              "Chapter 3\n\nThe house at the end of the lane",
                                              "Let f(x) = 3x^2 - 5x + 2. Then",
                                              "The film was released in 2009 and received",
                                              "Preheat the oven to",
                                              "Patients with type 2 diabetes who",
                                              "{\"id\": 1042, \"name\": \"",
                                              "The church was built in the 12th century and",
                                              "Thanks for getting back to me. I",
                                              "Under section 12 of the Act, a tenant",
                                              "The storm formed on August 21 and",
                                              "class Account:\n    def __init__(self,",
                                              "Revenue for the third quarter rose",
                                              "Little Tom had a red ball. One day",
                                              "La ciudad de Valencia es",
                                              "In the 1998 season, the club",
                                              "Here are five tips for",
                                              "SELECT name, COUNT(*) FROM",
                                              "The ship was laid down in 1911 and",
                                              "Honestly, the worst part of this game is",
                                              "Q: Why is the sky blue?\nA:",
                                              "The song was written by",
                                              "According to the Roman historian",
                                              "To install the package, run",
                                              "The highway runs north from",
                                              "function render(items) {\n  const",
                                              "Die Regierung hat am Montag",
                                              "Photosynthesis takes place in",
                                              "I bought this for my daughter and",
                                              "After the war, he returned to",
                                              "| Year | Population |\n|---|",
                                              "Kant argued that",
                                              "The episode was first broadcast on",
                                              "A shop sells pens at $1.20 each. If",
                                              "<div class=\"",
                                              "Mr. Speaker, I rise today to",
                                              "The compound melts at",
                                              "We arrived in Kyoto late at night, and",
                                              "Le roman raconte l'histoire de",
                                              "Elected to the Senate in 1884,",
                                              "The engine produces 180 horsepower and",
                                              "# Copyright 2021\n\nimport os\nimport",
                                              "O wind, that blows across the",
                                              "Buddhism spread to China during",
                                              "In this lesson, students will",
                                              "The galaxy lies about 30 million",
                                              "ERROR: could not connect to",
                                              "Her first novel, published in",
                                              "The temple's inscriptions record that",
                                              "Apply now: we are looking for",
                                              "Proof. Suppose that",
                                              "北京是中国的",
                                              "The bridge, which opened in 1932,",
                                              "def parse(self, text):\n        \"\"\"",
                                              "Tickets for Saturday's concert",
                                              "The company was founded in 1976 by"};
  return kOpenings;
}

}  // namespace hardwire
