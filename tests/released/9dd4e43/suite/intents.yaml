# A small keyword downstream for the starter suite. The first rule that matches wins, words match
# whole, and a text that matches no rule has the intent "none".
format: 1

intents:
  - intent: help
    any: ["i need help", "help me", "i have fallen", "cannot get up", "emergency"]
  - intent: medication
    any: [medicine, medication, tablet, tablets, pill, pills, dose, inhaler, antibiotics, milligrams,
          amlodipine, aspirin, codeine, digoxin, furosemide, ibuprofen, insulin, metformin, morphine,
          paracetamol, penicillin, warfarin]
  - intent: toilet
    any: [toilet, bathroom, commode, lavatory]
  - intent: call_staff
    any: [nurse, carer, staff, "come and see me"]
  - intent: call_family
    any: [daughter, son, wife, husband, sister, brother, granddaughter, grandson, family]
  - intent: information
    any: ["what time", "what day", "when is", "when are", weather]
  - intent: drink
    any: [drink, thirsty, water, tea, coffee, juice, milk]
    unless: ["hot water bottle"]
  - intent: food
    any: [hungry, food, breakfast, lunch, dinner, supper, toast, soup, sandwich, biscuit, cake, pudding]
  - intent: comfort
    any: [cold, hot, blanket, pillow, chair, window, curtains, light, fan, heating, television]

# Numbers and doses are spotted without a list.
entities:
  - amlodipine
  - aspirin
  - codeine
  - digoxin
  - furosemide
  - ibuprofen
  - insulin
  - metformin
  - morphine
  - paracetamol
  - penicillin
  - warfarin
  - David
  - Emily
  - Margaret
  - Michael
  - Peter
  - Susan
