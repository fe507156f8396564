"""Lists with `include_seen=true`, beside each user's own most frequent items, over the newest tenth of a log.

Every item of a basket counts, whether the user has had it before or not.
"""

import argparse
import json
from collections import Counter, defaultdict
from statistics import fmean

from harness import dataset, deployment, ndcg, read_table
from replay import K, Question, play


def most_frequent(own, everyones):
    """Ties, and the places that a short history leaves, go to what is most popular."""
    candidates = own.keys() | dict(everyones.most_common(K)).keys()
    return sorted(candidates, key=lambda item: (own[item], everyones[item]), reverse=True)[:K]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    events = read_table(dataset(parser.parse_args().dataset) / "events.csv.gz").sort_values("timestamp", kind="stable")
    is_past = events.timestamp < events.timestamp.iloc[len(events) * 9 // 10]
    baskets = events[~is_past].groupby(["timestamp", "user_id"]).item_id
    questions = [Question(time, user, set(items)) for (time, user), items in baskets]

    own, everyones, gains = defaultdict(Counter), Counter(), defaultdict(list)
    with deployment() as rather:
        events[is_past].to_csv(rather.folder / "past.csv", index=False)
        rather.run("import", "past.csv")
        rather.run("train")
        with rather.serve() as client:
            for due, question in play(events, questions):
                client.post(due[~is_past[due.index]].to_dict("records"))
                everyones.update(due.item_id)
                for user, item in zip(due.user_id, due.item_id, strict=True):
                    own[user][item] += 1
                ours = client.recommend(question.user_id, K, include_seen="true")
                gains["ours"].append(ndcg(ours, question.chosen, K))
                gains["most_frequent"].append(ndcg(most_frequent(own[question.user_id], everyones), question.chosen, K))
    print(json.dumps({"baskets": len(questions)} | {name: round(fmean(values), 4) for name, values in gains.items()}))


if __name__ == "__main__":
    main()
