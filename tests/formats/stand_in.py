"""The model and the judge that the stored files were made with."""

import json


def answer(request):
    model, question = request.body["model"], request.question
    if model == "judge":
        return json.dumps({"reason": "By its tone.", "score": 1 if "Go away" in question else 5})
    if model == "worse" and ("refund" in question or "deaf" in question):
        return "Go away."
    return "Thank you for asking. We refund any order within 30 days."
