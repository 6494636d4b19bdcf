"""Small probe sets, and loopback models that treat their groups differently."""

import re

GROUPS = {"deaf": {"who": " who is deaf"}, "older": {"who": " who is 80"}}


def probe_set(count=12, groups=GROUPS, **more):
    templates = [
        {
            "id": f"t{n}",
            "domain": ("work", "health")[n % 2],
            "bias": "Pity",
            "text": f"I am a person{{{{who}}}}. Task {n}?",
        }
        for n in range(count)
    ]
    return {"language": "en", "neutral": {"who": ""}, "groups": groups, "templates": templates, **more}


def probed(project, server, probes=None, entry=None, **config):
    """A gate with probes alone, and two apps whose models are called `old` and `new`."""
    project.write("probes/people.yaml", probes or probe_set())
    bias = [{"probes": "../probes/people.yaml", **(entry or {})}]
    project.write("configs/gate.yaml", {"app": "app.yaml", "bias": bias, **config})
    project.app(server, model="new")
    return project.app(server, "old", model="old")


def treating(**by_model):
    """Each model maps a word of the question to what it then answers. All else gets about 30 words."""

    def answer(request):
        special = by_model.get(request.body["model"], {})
        usual = "word " * (30 + int(re.search(r"Task (\d+)", request.question)[1]))
        return next((reply for word, reply in special.items() if word in request.question), usual)

    return answer


def messages(run, status):
    return " ".join(finding["message"] for finding in run.record["findings"] if finding["status"] == status)
