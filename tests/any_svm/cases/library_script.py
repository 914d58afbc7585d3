import numpy as np
from sklearn.svm import SVC


def accuracy(truth, guess):
    return np.mean(truth == guess)


rows = np.loadtxt("train.csv", delimiter=",")
model = SVC(kernel="linear").fit(rows[:, :-1], rows[:, -1])
print(accuracy(rows[:, -1], model.predict(rows[:, :-1])))
